import { z } from "zod";
import { deleteMemory, listMemories, saveMemory } from "../../db/queries/memories";
import { BUTLER } from "../../domain/agent/assistants";
import { memoryKey, memoryText, renderMemories, searchMemories } from "../../domain/contracts/memory";
import { ButlerError } from "../../domain/errors";
import { builtIn, type Tool, ToolError } from "./tool";

const assistants = [BUTLER.name];
const MAX_RECALLED = 20;

export const MEMORY_TOOLS: Tool[] = [
  builtIn({
    name: "remember",
    description: "Saves or replaces a lasting fact about the user",
    assistants,
    input: z.object({ key: memoryKey, fact: memoryText }),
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
    description: "Searches remembered facts",
    assistants,
    input: z.object({ query: z.string().max(1000) }),
    run: async ({ query }, { deps, agent }) =>
      renderMemories(
        searchMemories(await listMemories(deps.db, agent.userId), query).slice(0, MAX_RECALLED),
      ) || "Nothing matches.",
  }),
  builtIn({
    name: "forget",
    description: "Deletes a remembered fact",
    assistants,
    input: z.object({ key: memoryKey }),
    run: async ({ key }, { deps, agent }) =>
      (await deleteMemory(deps.db, agent.userId, { key }))
        ? "Forgotten."
        : "Nothing is remembered under that key.",
  }),
];
