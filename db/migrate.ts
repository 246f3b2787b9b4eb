import { readdir, readFile } from "node:fs/promises";
import path from "node:path";
import { ButlerError, messageOf } from "../domain/errors";
import type { Db } from "./pool";

const MIGRATIONS = path.join(
  path.dirname(require.resolve("durable-butler/package.json")),
  "db",
  "migrations",
);

/**
 * Applies what is missing, all or nothing, and returns the names. The lock lasts for the transaction,
 * not the session, so it also holds behind a pooler.
 */
export async function migrate(db: Db, folder = MIGRATIONS): Promise<string[]> {
  const known = (await readdir(folder)).filter((name) => name.endsWith(".sql")).toSorted();
  return db.transaction(async (tx) => {
    await tx.query("select pg_advisory_xact_lock(hashtext('butler migrations'))");
    await tx.query(
      "create table if not exists migrations (name text primary key, at timestamptz not null default now())",
    );
    const applied = (await tx.query<{ name: string }>("select name from migrations")).map(({ name }) => name);
    const unknown = applied.filter((name) => !known.includes(name));
    if (unknown.length > 0) {
      throw new ButlerError(
        "schema_too_new",
        `The database was migrated by a newer Butler (${unknown.join(", ")}). Upgrade this one.`,
      );
    }
    const missing = known.filter((name) => !applied.includes(name));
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
