import type { Logger } from "pino";

export interface LocalOptions {
  home: string;
  log: Logger;
  /** Progress for a person, such as "Installing Temporal…". */
  say: (line: string) => void;
}

export interface LocalPostgres {
  url: string;
  /** True on PGlite: use a pool of one, and no LISTEN. */
  singleSession: boolean;
  /** The folder of pg_dump and its kin, if there is one. */
  binDir?: string;
  pid(): number | undefined;
  stop(): Promise<void>;
}

export interface LocalTemporal {
  address: string;
  uiUrl: string;
  pid(): number | undefined;
  stop(): Promise<void>;
}
