export { findRunningServer, lockHome, type HomeLock } from "./home-lock";
export type { LocalOptions, LocalPostgres, LocalTemporal } from "./options";
export { startPostgres } from "./postgres";
export { startTemporal } from "./temporal";
