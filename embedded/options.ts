import type { Logger } from "pino";

export interface LocalOptions {
  home: string;
  log: Logger;
  /** Progress for a person, such as "Installing Temporal…". */
  say: (line: string) => void;
}

export interface Supervised {
  pid(): number | undefined;
  stop(): Promise<void>;
}

export interface LocalPostgres extends Supervised {
  url: string;
  /** True on PGlite: use a pool of one, and no LISTEN. */
  singleSession: boolean;
  /** The folder of pg_dump, pg_restore and psql, if there is one. */
  binDir?: string;
}

export interface LocalTemporal extends Supervised {
  address: string;
  uiUrl: string;
}
