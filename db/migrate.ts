/** Brings a database up to date: tables by migrations, which run once, and functions by their current text. */
import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import path from "node:path";
import { ButlerError, messageOf } from "../domain/errors";
import { type Db, one, type Queryable } from "./pool";

/** The folder that holds `migrations/` and `functions/`. */
const SCHEMA = path.join(path.dirname(require.resolve("durable-butler/package.json")), "db");

interface FunctionFile {
  name: string;
  sql: string;
  hash: string;
}

async function listSqlFiles(folder: string): Promise<string[]> {
  return (await readdir(folder)).filter((name) => name.endsWith(".sql")).toSorted();
}

export function listKnownMigrations(schema = SCHEMA): Promise<string[]> {
  return listSqlFiles(path.join(schema, "migrations"));
}

async function hasTable(db: Queryable, table: string): Promise<boolean> {
  return (await one<{ exists: boolean }>(db, "select to_regclass($1) is not null as exists", [table])).exists;
}

export async function listAppliedMigrations(db: Queryable): Promise<string[]> {
  if (!(await hasTable(db, "migrations"))) return [];
  return (await db.query<{ name: string }>("select name from migrations")).map(({ name }) => name);
}

async function listMissingMigrations(db: Queryable, schema: string): Promise<string[]> {
  const known = await listKnownMigrations(schema);
  const applied = await listAppliedMigrations(db);
  const unknown = applied.filter((name) => !known.includes(name));
  if (unknown.length > 0) {
    throw new ButlerError(
      "schema_too_new",
      `The database was migrated by a newer Butler (${unknown.join(", ")}). Upgrade this one.`,
    );
  }
  return known.filter((name) => !applied.includes(name));
}

async function listChangedFunctions(db: Queryable, schema: string): Promise<FunctionFile[]> {
  const rows = (await hasTable(db, "function_hashes"))
    ? await db.query<{ name: string; hash: string }>("select name, hash from function_hashes")
    : [];
  const applied = new Map(rows.map(({ name, hash }) => [name, hash]));
  const files = await Promise.all(
    (await listSqlFiles(path.join(schema, "functions"))).map(async (file) => {
      const sql = await readFile(path.join(schema, "functions", file), "utf8");
      return { name: `functions/${file}`, sql, hash: createHash("sha256").update(sql).digest("hex") };
    }),
  );
  return files.filter(({ name, hash }) => applied.get(name) !== hash);
}

/** Whether an older Butler made the schema. An empty database has none; a newer one is refused. */
export async function needsUpgrade(db: Queryable): Promise<boolean> {
  if ((await listAppliedMigrations(db)).length === 0) return false;
  const missing = await listMissingMigrations(db, SCHEMA);
  return missing.length > 0 || (await listChangedFunctions(db, SCHEMA)).length > 0;
}

/** Held until the transaction ends, by whatever changes the schema. */
export const LOCK_SCHEMA = "select pg_advisory_xact_lock(hashtext('butler migrations'))";

async function apply(tx: Queryable, name: string, sql: string): Promise<void> {
  await tx.query(sql).catch((cause: unknown) => {
    const message = `Migration ${name} failed, and nothing was changed: ${messageOf(cause)}`;
    throw new ButlerError("migration_failed", message, { cause });
  });
}

/**
 * Applies what is missing or changed, all or nothing. Returns the migrations' names or, if there were none,
 * the functions'. The lock lasts for the transaction, not the session, so it also holds behind a pooler.
 */
export function migrate(db: Db, schema = SCHEMA): Promise<string[]> {
  return db.transaction(async (tx) => {
    await tx.query(LOCK_SCHEMA);
    await tx.query(
      `create table if not exists migrations (name text primary key, at timestamptz not null default now());
       create table if not exists function_hashes (name text primary key, hash text not null)`,
    );
    const missing = await listMissingMigrations(tx, schema);
    for (const name of missing) {
      await apply(tx, name, await readFile(path.join(schema, "migrations", name), "utf8"));
      await tx.query("insert into migrations (name) values ($1)", [name]);
    }
    // A migration may have dropped a function whose text is unchanged, so all are applied after one.
    if (missing.length > 0) await tx.query("delete from function_hashes");

    // Functions call each other, so one may be created before another that it needs.
    await tx.query("set local check_function_bodies = off");
    const changed = await listChangedFunctions(tx, schema);
    for (const { name, sql, hash } of changed) {
      await apply(tx, name, sql);
      await tx.query(
        "insert into function_hashes values ($1, $2) on conflict (name) do update set hash = $2",
        [name, hash],
      );
    }
    return missing.length > 0 ? missing : changed.map(({ name }) => name);
  });
}
