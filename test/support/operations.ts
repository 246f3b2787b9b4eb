import { cpSync, mkdirSync, mkdtempSync, readdirSync } from "node:fs";
import path from "node:path";
import { pino } from "pino";
import { listKnownMigrations, migrate } from "../../db/migrate";
import { parseSettings } from "../../domain/settings";
import { createPlace, type Place, ROOT } from "./process";

const cleanUps: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

export function closing<T extends { close(): unknown }>(thing: T): T {
  cleanUps.push(() => thing.close());
  return thing;
}

export const newPlace = (...args: Parameters<typeof createPlace>) => closing(createPlace(...args));

/** What a command would be given in `place`, to run it in this process. */
export function optionsIn(place: Place, extra = {}, toml = {}) {
  const env = { BUTLER_HOME: place.home, ...extra };
  const said: string[] = [];
  const say = (line: string) => void said.push(line);
  return { settings: parseSettings(toml, env), env, log: pino({ level: "silent" }), say, said };
}

export const backupsIn = (place: Place) => readdirSync(path.join(place.home, "backups")).toSorted();

/** Migrates as the version before the last migration did. Returns the name of that migration. */
export async function migrateAsOlder(db, place: Place) {
  const known = await listKnownMigrations();
  const folder = mkdtempSync(path.join(place.cwd, "migrations-"));
  for (const name of known.slice(0, -1))
    cpSync(path.join(ROOT, "db/migrations", name), path.join(folder, "migrations", name));
  mkdirSync(path.join(folder, "functions"));
  await migrate(db, folder);
  return known.at(-1)!;
}

/** A hash of each row of each table, and where each sequence stands. */
export async function contents(db) {
  const tables: Record<string, string[]> = {};
  for (const { tablename } of await db.query("select tablename from pg_tables where schemaname = 'public'")) {
    const rows = await db.query(`select md5(whole::text) from "${tablename}" whole order by 1`);
    tables[tablename] = rows.map(({ md5 }) => md5);
  }
  return {
    tables,
    sequences: await db.query("select sequencename, last_value from pg_sequences order by 1"),
  };
}
