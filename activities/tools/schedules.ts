import type { Tool } from "./tool";

export const SCHEDULE_TOOLS: Tool[] = [];
