import type { ApiDeps } from "./deps";
import type { Route } from "./route";

export function fileRoutes(_deps: ApiDeps): Route[] {
  return [];
}
