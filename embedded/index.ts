export { findRunningServer, lockHome } from "./home-lock";
export { startPostgres } from "./postgres";
export { startTemporal } from "./temporal";
