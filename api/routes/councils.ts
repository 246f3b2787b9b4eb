import { z } from "zod";
import { findCouncil, openCouncil } from "../../db/queries/councils";
import type { User } from "../../db/queries/users";
import { task } from "../../domain/contracts/tasks";
import { ballotFile } from "../../domain/council/rules";
import { council, newCouncil } from "../../domain/council/schema";
import { councilLimits, toCharter } from "../../domain/council/settings";
import type { Snapshot } from "../../domain/council/view";
import type { ApiDeps } from "../deps";
import { idempotencyHeader, idempotencyOf } from "../http/idempotency";
import { notFound } from "../http/problems";
import { type Route, route } from "../http/route";
import { checkSeats, limitsFor } from "./known";
import { getOwnTaskId, showTask, waitQuery } from "./task-view";

export async function startCouncil(
  deps: ApiDeps,
  user: User,
  request: z.output<typeof newCouncil>,
  idempotencyKey?: string,
): Promise<string> {
  const { db, settings } = deps;
  await checkSeats(deps, Array.isArray(request.seats) ? request.seats : []);
  const id = await openCouncil(db, {
    userId: user.id,
    charter: toCharter(request, settings.council),
    limits: limitsFor(deps, user, request.limits, councilLimits(settings)),
    maxUnfinished: settings.tasks.maxUnfinished,
    idempotency: idempotencyOf(idempotencyKey, request),
  });
  if (!id) throw new Error("Only a task's second council is refused.");
  return id;
}

export function councilRoutes(deps: ApiDeps): Route[] {
  async function get<Part extends keyof Snapshot>(
    { user, params }: { user: User; params: Record<string, unknown> },
    part: Part,
  ): Promise<Snapshot[Part]> {
    const found = await findCouncil(deps.db, await getOwnTaskId(deps, user, params.id), part);
    if (!found) throw notFound("council", String(params.id));
    return found;
  }

  const path = "/councils/:id";
  return [
    route(
      {
        method: "post",
        path: "/councils",
        summary: "Start a council; it has its task's id",
        body: newCouncil,
        query: waitQuery,
        headers: idempotencyHeader,
        statuses: [202, 200],
        returns: task,
      },
      async (call) =>
        showTask(deps, await startCouncil(deps, call.user, call.body, call.headers["idempotency-key"]), call),
    ),
    route({ method: "get", path, summary: "Read a council", returns: council }, async (call) => ({
      id: String(call.params.id),
      ...(await get(call, "view")),
    })),
    route(
      { method: "get", path: `${path}/ballots`, summary: "Export the ballot file", returns: ballotFile },
      (call) => get(call, "ballots"),
    ),
    route(
      {
        method: "get",
        path: `${path}/documents/:name`,
        summary: "Read a document",
        returns: z.string(),
        contentType: "text/markdown",
      },
      async (call) => {
        const documents = await get(call, "documents");
        const [, text] = Object.entries(documents).find(([name]) => name === call.params.name) ?? [];
        if (text === undefined)
          throw notFound(
            "document",
            `${String(call.params.name)}; it has ${Object.keys(documents).join(", ") || "none yet"}`,
          );
        call.response.type("text/markdown").set("x-content-type-options", "nosniff").send(text);
      },
    ),
  ];
}
