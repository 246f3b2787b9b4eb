/** The database by itself, for a server that is starting or for a command. */
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Database, openDatabase } from "../db/pool";
import { ButlerError } from "../domain/errors";
import { findRunningServer, lockHome, startPostgres } from "../embedded";
import { Cleanups } from "./cleanups";
import type { ServiceOptions } from "./service-options";

export interface OpenDatabase {
  db: Database;
  url: string;
  /** True on PGlite. */
  singleSession: boolean;
  /** The folder of pg_dump and its kin, if this process runs the embedded Postgres. */
  binDir?: string;
  /** Only if this process runs the embedded database: stops it for `work`, and opens it anew. */
  whileStopped?(work: () => Promise<void>): Promise<OpenDatabase>;
}

const HOME_PATIENCE_MS = 60_000;

export const homeOf = ({ settings }: ServiceOptions): string => path.resolve(settings.env.BUTLER_HOME);

function connect(
  url: string,
  { settings }: ServiceOptions,
  cleanups: Cleanups,
  connections: number,
): OpenDatabase {
  const db = openDatabase(url, connections, settings.database.preparedStatements);
  cleanups.add(() => db.close());
  return { db, url, singleSession: false };
}

/** DATABASE_URL, else the embedded database, which is started. For that, the caller holds the home's lock. */
export async function openOwnDatabase(
  options: ServiceOptions,
  cleanups: Cleanups,
  connections = 1,
): Promise<OpenDatabase> {
  const { settings, log, say } = options;
  if (settings.env.DATABASE_URL) return connect(settings.env.DATABASE_URL, options, cleanups, connections);
  const own = new Cleanups(log);
  cleanups.add(() => own.run());
  const { url, singleSession, binDir } = own.own(await startPostgres({ home: homeOf(options), log, say }));
  return {
    ...connect(url, options, own, singleSession ? 1 : connections),
    singleSession,
    binDir,
    async whileStopped(work) {
      await own.run();
      await work();
      return openOwnDatabase({ ...options, say: () => {} }, cleanups, connections);
    },
  };
}

/** Joins the home's server if one runs, and else holds the home until the clean-up. */
async function joinOrOpen(options: ServiceOptions, cleanups: Cleanups): Promise<OpenDatabase> {
  if (options.settings.env.DATABASE_URL) return openOwnDatabase(options, cleanups);
  const home = homeOf(options);
  const deadline = Date.now() + HOME_PATIENCE_MS;
  for (;;) {
    const server = await findRunningServer(home);
    if (server?.databaseUrl) return connect(server.databaseUrl, options, cleanups, 1);
    if (server?.temporalAddress) {
      throw new ButlerError(
        "home_in_use",
        `The server on ${home} (pid ${server.pid}) uses DATABASE_URL or PGlite. Set the same DATABASE_URL here or, since PGlite has only one session, stop the server first.`,
      );
    }
    // The holder is a server that is still starting, or another command.
    const lock = await lockHome(home).catch((error: unknown) => {
      if (error instanceof ButlerError && error.code === "home_in_use" && Date.now() < deadline)
        return undefined;
      throw error;
    });
    if (lock) {
      cleanups.add(() => lock.release());
      return openOwnDatabase(options, cleanups);
    }
    await sleep(200);
  }
}

/** Runs `work` on the database as it is, unmigrated, whether or not a server is running. */
export async function withDatabase<T>(
  options: ServiceOptions,
  work: (database: OpenDatabase) => Promise<T>,
): Promise<T> {
  const cleanups = new Cleanups(options.log);
  try {
    return await work(await joinOrOpen(options, cleanups));
  } finally {
    await cleanups.run();
  }
}
