import type { LayerDeps } from "../watchdog/monitor";
import type { Leases } from "./leases";
import type { Providers } from "./models/providers";
import type { ToolDeps } from "./tools/tool";
import type { Toolbox } from "./tools/toolbox";

/** Where a crash test can stop a worker. */
export type FaultPoint =
  | "before-model-call"
  | "after-model-call"
  | "after-tool-call"
  | "after-admission"
  | "before-report"
  | "after-report"
  | "before-final-write"
  | "after-final-write";

export interface Deps extends ToolDeps {
  providers: Providers;
  toolbox: Toolbox;
  leases: Leases;
  /** What the watchdog's layers need. */
  watchdog: LayerDeps;
  reach: (point: FaultPoint, agentId: string) => Promise<void> | void;
}
