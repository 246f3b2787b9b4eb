import { randomBytes } from "node:crypto";
import { z } from "zod";
import { deleteMemory, listMemories, saveMemory, updateMemory } from "../../db/queries/memories";
import { memory, memoryKey, memoryText, searchMemories } from "../../domain/contracts/memory";
import type { ApiDeps } from "../deps";
import { notFound, parseId } from "../http/problems";
import { listOf, pageOf, type Route, route } from "../http/route";

const newMemory = z.strictObject({
  text: memoryText,
  key: memoryKey.optional().describe("Replaces the fact with this key. Default: a new one."),
});

/** One made from the text would replace another fact that starts alike, and outlive an edit. */
const newKey = (): string => `note-${randomBytes(5).toString("hex")}`;

export function memoryRoutes({ db }: ApiDeps): Route[] {
  const path = "/memories/:id";
  return [
    route(
      {
        method: "get",
        path: "/memories",
        summary: "List or search what the Butler remembers about you",
        query: z.strictObject({ q: z.string().max(1000).default("") }),
        returns: pageOf(memory),
      },
      async ({ user, query }) => listOf(searchMemories(await listMemories(db, user.id), query.q)),
    ),
    route(
      {
        method: "post",
        path: "/memories",
        summary: "Add a fact",
        body: newMemory,
        statuses: [201],
        returns: memory,
      },
      ({ user, body: { text, key = newKey() } }) => saveMemory(db, user.id, { text, key }),
    ),
    route(
      {
        method: "patch",
        path,
        summary: "Change a fact",
        body: z.strictObject({ text: memoryText }),
        returns: memory,
      },
      async ({ user, params, body }) => {
        const changed = await updateMemory(db, user.id, parseId("memory", params.id), body.text);
        if (!changed) throw notFound("memory", String(params.id));
        return changed;
      },
    ),
    route(
      { method: "delete", path, summary: "Delete a fact", statuses: [204], returns: z.unknown() },
      async ({ user, params }) => {
        if (!(await deleteMemory(db, user.id, { id: parseId("memory", params.id) })))
          throw notFound("memory", String(params.id));
      },
    ),
  ];
}
