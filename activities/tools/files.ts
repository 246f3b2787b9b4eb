import type { Tool } from "./tool";

export const FILE_TOOLS: Tool[] = [];
