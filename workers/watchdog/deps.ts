import type { Client } from "@temporalio/client";
import type { Logger } from "pino";
import type { Db } from "../../db/pool";
import type { WebUi } from "../../domain/contracts/temporal-links";
import type { Settings } from "../../domain/settings";
import type { Dispatcher } from "../reconciler/dispatcher";

/** All that L1 and the outbox need: no Temporal, no worker and no model. */
export interface WatchdogDeps extends WebUi {
  db: Db;
  settings: Settings;
  log: Logger;
}

/** What L2 and L3, which run on a worker, have besides. */
export interface LayerDeps extends WatchdogDeps {
  client: Client;
  dispatcher: Dispatcher;
  /** False on the demo model. */
  hasModel: () => Promise<boolean>;
  contextWindowOf: (model: string) => number | undefined;
}
