import fs from "node:fs";
import path from "node:path";
import type { LocalOptions, LocalPostgres } from "./options";
import { claimPort, LOOPBACK } from "./ports";
import {
  commandFor,
  createCluster,
  DATA,
  DATABASE,
  dataArgs,
  ensurePassword,
  openCluster,
  ROLE,
  type Cluster,
} from "./postgres-cluster";
import { answersQueries } from "./postgres-probe";
import { clearCrashRemains, clusterName, endOrphanedBackends } from "./postgres-remains";
import type { Command } from "./programs";
import { stopLeftover, supervise, type ServerKind } from "./supervisor";

// SIGINT is Postgres's fast shutdown, and SIGQUIT its immediate one.
const POSTGRES: ServerKind = { name: "postgres", stopSignals: ["SIGINT", "SIGQUIT"], stopGraceMs: 3_000 };

/** Runs a real Postgres on the home's own cluster, which is created if there is none. */
export async function startPostgresServer(binDir: string, options: LocalOptions): Promise<LocalPostgres> {
  await stopLeftover(POSTGRES, options);
  const cluster = await openCluster(options.home, binDir);
  try {
    const server = await serve(cluster, options);
    const stop = (): Promise<void> => server.stop().finally(() => fs.closeSync(cluster.fd));
    let stopped: Promise<void> | undefined;
    return { ...server, stop: () => (stopped ??= stop()) };
  } catch (error) {
    fs.closeSync(cluster.fd);
    throw error;
  }
}

async function serve(cluster: Cluster, options: LocalOptions): Promise<LocalPostgres> {
  const dataDir = path.join(cluster.folder, DATA);
  if (!fs.existsSync(dataDir)) await createCluster(cluster);
  const password = await ensurePassword(cluster);
  const claim = await claimPort(options.home, "postgres");
  const url = `postgres://${ROLE}:${encodeURIComponent(password)}@${LOOPBACK}:${claim.port}/${DATABASE}?sslmode=disable`;

  const server = await supervise(
    {
      ...POSTGRES,
      prepare: () => prepareLaunch(cluster, claim.port),
      isReady: () => answersQueries(url),
      async dispose() {
        claim.release();
        if (fs.existsSync(dataDir)) await endOrphanedBackends(dataDir);
      },
    },
    options,
  );
  return { ...server, url, singleSession: false, binDir: cluster.binDir };
}

async function prepareLaunch(cluster: Cluster, port: number): Promise<Command> {
  const dataDir = path.join(cluster.folder, DATA);
  const env = await clearCrashRemains(dataDir);
  const settings = [
    `listen_addresses=${LOOPBACK}`,
    `port=${port}`,
    // A socket's path may be only about 100 bytes long, and a home's may be longer.
    "unix_socket_directories=",
    "max_connections=200",
    "timezone=UTC",
    `cluster_name=${clusterName(dataDir)}`,
  ];
  const args = [...dataArgs(cluster, DATA), ...settings.flatMap((setting) => ["-c", setting])];
  return commandFor(cluster, "postgres", args, env);
}
