import type { Logger } from "pino";
import type { Db } from "../../db/pool";
import type { WebUi } from "../../domain/contracts/temporal-links";
import type { Settings } from "../../domain/settings";

/** All that L1 needs: no Temporal, no worker and no model. */
export interface WatchdogDeps extends WebUi {
  db: Db;
  settings: Settings;
  log: Logger;
}
