import type { Logger } from "pino";
import type { Db } from "../db/pool";
import type { Settings } from "../domain/settings";
import type { Dispatcher } from "../temporal/dispatcher";
import type { LayerDeps } from "../watchdog/monitor";
import type { Leases } from "./leases";
import type { Providers } from "./models/providers";

/** Where a crash test can stop a worker. */
export type FaultPoint =
  | "before-model-call"
  | "after-model-call"
  | "after-admission"
  | "before-report"
  | "after-report"
  | "before-final-write"
  | "after-final-write";

export interface Deps {
  /** Waits out an outage. */
  db: Db;
  settings: Settings;
  providers: Providers;
  leases: Leases;
  dispatcher: Dispatcher;
  /** What the watchdog's layers need. */
  watchdog: LayerDeps;
  log: Logger;
  reach: (point: FaultPoint, agentId: string) => Promise<void> | void;
}
