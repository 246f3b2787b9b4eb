import type { Client } from "@temporalio/client";
import type { Logger } from "pino";
import type { Db } from "../../db/pool";
import { messageOf } from "../../domain/errors";
import type { Settings } from "../../domain/settings";
import { type Dispatcher, isTemporalAway } from "./dispatcher";

export interface ReconcilerDeps {
  db: Db;
  client: Client;
  dispatcher: Dispatcher;
  settings: Settings;
  log: Logger;
}

/** So many time-outs in a row mean that Temporal is away, and not that one workflow is in trouble. */
const MAX_TIMEOUTS = 3;

/** One that can't be mended holds up no other, and the next pass finds it again. */
export async function mendEach<Item>(
  log: Logger,
  items: Item[],
  mend: (item: Item) => Promise<unknown>,
): Promise<void> {
  let timeouts = 0;
  for (const item of items) {
    try {
      await mend(item);
      timeouts = 0;
    } catch (error) {
      if (isTemporalAway(error) && ++timeouts >= MAX_TIMEOUTS) throw error;
      log.warn({ item, error: messageOf(error) }, "Something could not be mended, and will be tried again");
    }
  }
}
