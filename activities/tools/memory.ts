import { z } from "zod";
import { deleteMemory, listMemories, saveMemory } from "../../db/memories";
import { BUTLER } from "../../domain/assistants";
import { ButlerError } from "../../domain/errors";
import { memoryKey, memoryText, renderMemories, searchMemories } from "../../domain/memory";
import { builtIn, type Tool, ToolError } from "./tool";

const assistants = [BUTLER.name];
const MAX_RECALLED = 20;

export const MEMORY_TOOLS: Tool[] = [
  builtIn({
    name: "remember",
    description:
      "Keeps a lasting fact that the user told you about themselves, for all later sessions. To change a fact, use its key again: the new one replaces it.",
    assistants,
    input: z.object({
      key: memoryKey.describe("What it is about, such as diet or budget."),
      fact: memoryText,
    }),
    async run({ key, fact }, { deps, agent }) {
      await saveMemory(deps.db, agent.userId, { key, text: fact }).catch((error: unknown) => {
        throw error instanceof ButlerError && error.code === "memory_full"
          ? new ToolError(error.message)
          : error;
      });
      return "Remembered.";
    },
  }),
  builtIn({
    name: "recall",
    description:
      "Searches what you remember about the user. The newest facts already come with each message.",
    assistants,
    input: z.object({ query: z.string().max(1000) }),
    run: async ({ query }, { deps, agent }) =>
      renderMemories(
        searchMemories(await listMemories(deps.db, agent.userId), query).slice(0, MAX_RECALLED),
      ) || "Nothing matches.",
  }),
  builtIn({
    name: "forget",
    description: "Deletes a fact that you remember about the user.",
    assistants,
    input: z.object({ key: memoryKey }),
    run: async ({ key }, { deps, agent }) =>
      (await deleteMemory(deps.db, agent.userId, { key }))
        ? "Forgotten."
        : "Nothing is remembered under that key.",
  }),
];
