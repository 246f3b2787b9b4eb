import { ButlerError } from "../domain/errors";
import { explained } from "./errors";
import { createHome } from "./files";
import type { LocalOptions, LocalPostgres } from "./options";
import { hasPgliteData, startPglite } from "./pglite";
import { findPostgresBinaries } from "./postgres-binaries";
import { findClusterMajor } from "./postgres-cluster";
import { startPostgresServer } from "./postgres-server";

/** Starts the home's Postgres, always of the kind that made its data. The caller holds the home's lock. */
export function startPostgres(options: LocalOptions): Promise<LocalPostgres> {
  return explained("postgres_start_failed", "The embedded Postgres did not start", async () => {
    const local = { ...options, home: createHome(options.home) };
    const major = findClusterMajor(local.home);
    if (!major && hasPgliteData(local.home)) return startPglite(local);

    const binaries = await findPostgresBinaries(major, local.say);
    if (binaries) return startPostgresServer(binaries.binDir, local);
    if (!major) return startPglite(local);
    throw new ButlerError(
      "postgres_version_missing",
      `The data in ${local.home} needs Postgres ${major}, which was not found. Put it or micromamba on PATH, or set BUTLER_HOME to another folder.`,
    );
  });
}
