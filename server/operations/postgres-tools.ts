import path from "node:path";
import { type DatabaseFacts, describeDatabase } from "../../db/backup";
import { libpqEnvironment } from "../../db/connection";
import { ButlerError } from "../../domain/errors";
import { findPostgresBinaries, readMajor } from "../../embedded/postgres-binaries";
import { run, serverEnv } from "../../embedded/programs";
import type { OpenDatabase } from "../with-database";

export interface PostgresTools extends DatabaseFacts {
  /** Runs a program against the database, and returns its stdout. */
  run(program: "pg_dump" | "pg_restore" | "psql", args: string[]): Promise<string>;
}

/** The tools must be of the server's own major version: an older pg_dump refuses it, and a newer one writes SQL that it may refuse. */
export async function getPostgresTools(
  database: OpenDatabase,
  say: (line: string) => void,
): Promise<PostgresTools> {
  if (database.singleSession) {
    throw new ButlerError(
      "needs_postgres",
      "Backup and restore need a real Postgres, and this home uses PGlite. With the server stopped, a copy of the whole home is a backup.",
    );
  }
  const facts = await describeDatabase(database.db);
  const env = serverEnv(libpqEnvironment(database.url));
  const toolsIn = (binDir: string): PostgresTools => ({
    ...facts,
    run: (program, args) => run({ file: path.join(binDir, program), args, env }),
  });
  if (database.binDir) return toolsIn(database.binDir);
  if ((await readMajor("pg_dump")) === facts.major) return toolsIn("");
  const found = await findPostgresBinaries(facts.major, say);
  if (found) return toolsIn(found.binDir);
  throw new ButlerError(
    "postgres_version_missing",
    `This needs pg_dump, pg_restore and psql of Postgres ${facts.major}, the database's version. Put them or micromamba on PATH.`,
  );
}
