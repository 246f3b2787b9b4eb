import { readdir, readFile } from "node:fs/promises";
import path from "node:path";
import { ButlerError, messageOf } from "../domain/errors";
import { type Db, one, type Queryable } from "./pool";

const MIGRATIONS = path.join(
  path.dirname(require.resolve("durable-butler/package.json")),
  "db",
  "migrations",
);

export async function listKnownMigrations(folder = MIGRATIONS): Promise<string[]> {
  return (await readdir(folder)).filter((name) => name.endsWith(".sql")).toSorted();
}

export async function listAppliedMigrations(db: Queryable): Promise<string[]> {
  const { exists } = await one<{ exists: boolean }>(
    db,
    "select to_regclass('migrations') is not null as exists",
  );
  if (!exists) return [];
  return (await db.query<{ name: string }>("select name from migrations")).map(({ name }) => name);
}

function missingOf(known: string[], applied: string[]): string[] {
  const unknown = applied.filter((name) => !known.includes(name));
  if (unknown.length > 0) {
    throw new ButlerError(
      "schema_too_new",
      `The database was migrated by a newer Butler (${unknown.join(", ")}). Upgrade this one.`,
    );
  }
  return known.filter((name) => !applied.includes(name));
}

/** Whether an older Butler made the schema. An empty database has none; a newer one is refused. */
export async function needsUpgrade(db: Queryable): Promise<boolean> {
  const applied = await listAppliedMigrations(db);
  return applied.length > 0 && missingOf(await listKnownMigrations(), applied).length > 0;
}

/** Held until the transaction ends, by whatever changes the schema. */
export const LOCK_SCHEMA = "select pg_advisory_xact_lock(hashtext('butler migrations'))";

/**
 * Applies what is missing, all or nothing, and returns the names. The lock lasts for the transaction,
 * not the session, so it also holds behind a pooler.
 */
export async function migrate(db: Db, folder = MIGRATIONS): Promise<string[]> {
  const known = await listKnownMigrations(folder);
  return db.transaction(async (tx) => {
    await tx.query(LOCK_SCHEMA);
    await tx.query(
      "create table if not exists migrations (name text primary key, at timestamptz not null default now())",
    );
    const missing = missingOf(known, await listAppliedMigrations(tx));
    for (const name of missing) {
      await tx.query(await readFile(path.join(folder, name), "utf8")).catch((error: unknown) => {
        throw new ButlerError(
          "migration_failed",
          `Migration ${name} failed, and nothing was changed: ${messageOf(error)}`,
          { cause: error },
        );
      });
      await tx.query("insert into migrations (name) values ($1)", [name]);
    }
    return missing;
  });
}
