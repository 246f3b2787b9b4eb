import type { Client, ConnectionOptions } from "@temporalio/client";
import type { Logger } from "pino";
import type { Database } from "../db/pool";
import type { Settings } from "../domain/settings";
import type { Dispatcher } from "./reconciler/dispatcher";

export interface TemporalTarget {
  namespace: string;
  connection: Pick<ConnectionOptions, "address" | "tls"> & {
    apiKey?: string;
    metadata?: Record<string, string>;
  };
}

/** What the server has started, and hands to each of its parts. */
export interface Services {
  settings: Settings;
  log: Logger;
  db: Database;
  /** Absent if the database has no LISTEN. */
  listenUrl?: string;
  target: TemporalTarget;
  namespace: string;
  client: Client;
  dispatcher: Dispatcher;
  temporalUiUrl?: string;
}
