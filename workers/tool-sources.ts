import type { ToolSource } from "../activities/tools/tool";
import type { Services } from "./services";

export function openToolSources(_services: Services): Promise<ToolSource[]> {
  return Promise.resolve([]);
}
