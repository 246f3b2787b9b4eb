import { BUTLER } from "../../domain/agent/assistants";
import { conveneCouncil } from "../council/convene";
import { FILE_TOOLS } from "./files";
import { MEMORY_TOOLS } from "./memory";
import { readResult } from "./read-result";
import { SCHEDULE_TOOLS } from "./schedules";
import type { Tool, ToolSource } from "./tool";
import { WEB_TOOLS } from "./web";

const BUILT_IN: Tool[] = [
  { ...conveneCouncil, assistants: [BUTLER.name] },
  ...MEMORY_TOOLS,
  ...WEB_TOOLS,
  ...FILE_TOOLS,
  ...SCHEDULE_TOOLS,
  readResult,
];

export interface Toolbox {
  /** What a new task's agents can be given. */
  list(): Promise<Tool[]>;
  find(name: string): Promise<Tool | undefined>;
}

/** Whether an agent may call a tool is settled by its frozen list, before the call gets here. */
export function createToolbox(sources: ToolSource[], monitorTools: Tool[] = []): Toolbox {
  const own = [...BUILT_IN, ...monitorTools];
  const named = (name: string) => (tool: Tool) => tool.spec.name === name;
  const external = async (): Promise<Tool[]> =>
    (await Promise.all(sources.map((source) => source.list()))).flat();
  return {
    list: async () => [...BUILT_IN, ...(await external())],
    find: async (name) => own.find(named(name)) ?? (await external()).find(named(name)),
  };
}
