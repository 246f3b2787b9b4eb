import type { ApiDeps } from "./deps";
import type { Route } from "./route";

export function callbackRoutes(_deps: ApiDeps): Route[] {
  return [];
}
