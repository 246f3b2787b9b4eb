import { BUTLER } from "../../domain/agent/assistants";
import { conveneCouncil } from "../council/convene";
import { FILE_TOOLS } from "./files";
import { MEMORY_TOOLS } from "./memory";
import { readResult } from "./read-result";
import { SCHEDULE_TOOLS } from "./schedules";
import type { Tool } from "./tool";
import { WEB_TOOLS } from "./web";

export const BUILT_IN: Tool[] = [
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
  /** Whether an agent may call a tool is settled by its frozen list, before the call gets here. */
  find(name: string): Promise<Tool | undefined>;
}
