import fs from "node:fs";
import { ButlerError } from "../domain/errors";
import { explained } from "./errors";
import { createHome } from "./files";
import type { LocalOptions, LocalPostgres } from "./options";
import { hasPgliteData, startPglite } from "./pglite";
import { claimPort, LOOPBACK } from "./ports";
import { findPostgresBinaries } from "./postgres-binaries";
import {
  createCluster,
  DATABASE,
  ensurePassword,
  findClusterMajor,
  openCluster,
  ROLE,
  serverCommand,
} from "./postgres-cluster";
import { endOrphanedBackends } from "./postgres-remains";
import { answersQueries } from "./readiness";
import { type ServerKind, stopLeftover, supervise } from "./supervisor";

// SIGINT is Postgres's fast shutdown, and SIGQUIT its immediate one.
const POSTGRES: ServerKind = { name: "postgres", stopSignals: ["SIGINT", "SIGQUIT"], stopGraceMs: 3_000 };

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

/** Runs a real Postgres on the home's own cluster, which is created if there is none. */
async function startPostgresServer(binDir: string, options: LocalOptions): Promise<LocalPostgres> {
  await stopLeftover(POSTGRES, options);
  const cluster = await openCluster(options.home, binDir);
  try {
    if (!fs.existsSync(cluster.dataDir)) await createCluster(cluster);
    const password = await ensurePassword(cluster);
    const { port, release } = await claimPort(options.home, "postgres");
    const url = `postgres://${ROLE}:${encodeURIComponent(password)}@${LOOPBACK}:${port}/${DATABASE}?sslmode=disable`;
    async function dispose(): Promise<void> {
      release();
      await cluster.handle.close();
      if (fs.existsSync(cluster.dataDir)) await endOrphanedBackends(cluster.dataDir);
    }
    const prepare = () => serverCommand(cluster, port);
    const server = await supervise(
      { ...POSTGRES, prepare, isReady: () => answersQueries(url), dispose },
      options,
    );
    return { ...server, url, singleSession: false, binDir };
  } catch (error) {
    await cluster.handle.close();
    throw error;
  }
}
