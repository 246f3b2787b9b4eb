import type { ApiDeps } from "./deps";
import type { Route } from "./route";

export function scheduleRoutes(_deps: ApiDeps): Route[] {
  return [];
}
