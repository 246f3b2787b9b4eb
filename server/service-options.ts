import type { Logger } from "pino";
import type { Environment, Settings } from "../domain/settings";

export interface ServiceOptions {
  settings: Settings;
  /** For Temporal's own standard variables. */
  env: Environment;
  log: Logger;
  /** Progress, for a person. */
  say: (line: string) => void;
}
