import type { Tool } from "./tool";

export const WEB_TOOLS: Tool[] = [];
