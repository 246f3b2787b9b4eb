import fs from "node:fs";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { hasOtherButlers, RESTORE_STATEMENTS, SEARCH_PATH_STATEMENT } from "../../db/backup";
import { listKnownMigrations } from "../../db/migrate";
import type { Db } from "../../db/pool";
import { hasCode, messageOf } from "../../domain/errors";
import { lockHome } from "../../embedded";
import { explained } from "../../embedded/errors";
import { waitUntil } from "../../embedded/wait";
import { Cleanups } from "../cleanups";
import type { ServiceOptions } from "../service-options";
import { homeOf, openOwnDatabase } from "../with-database";
import { backupPath, dump } from "./backup";
import { getPostgresTools, type PostgresTools } from "./postgres-tools";
import { prepareTemporalReset } from "./restore-temporal";

const MAGIC = "PGDMP";
const HEADER_BYTES = 16_384;
/** Postgres lists a connection for a moment after its client has gone. */
const DISCONNECT_MS = 500;

export async function restore(options: ServiceOptions, given: string, force: boolean): Promise<void> {
  const cleanups = new Cleanups(options.log);
  const home = homeOf(options);
  const file = path.resolve(given);
  await explained("restore_failed", "Nothing was restored", async () => {
    const head = await readHead(file);
    if (!head.startsWith(MAGIC)) throw new Error(`${file} is not a file that butler backup wrote.`);
    const lock = await lockHome(home).catch((error: unknown) => {
      throw hasCode(error, "home_in_use") ? inUse(home) : error;
    });
    cleanups.add(() => lock.release());
    const database = await openOwnDatabase(options, cleanups);
    const tools = await getPostgresTools(database, options.say);
    await refuseIfInUse(database.db);

    const script = path.join(home, "run", "restore.sql");
    cleanups.add(() => fs.promises.rm(script, { force: true }));
    await unpack(tools, file, script);
    if (tools.hasTables && !force)
      throw new Error(
        "the database is not empty. With --force, what it holds is backed up and then replaced.",
      );
    const loadAndReset = await prepareTemporalReset(options, cleanups, force);
    if (tools.hasTables) {
      const saved = backupPath(home, "before-restore");
      await dump(tools, saved);
      options.say(`Backed up what the database held to ${saved}.`);
      // A server on another host may have started meanwhile.
      await refuseIfInUse(database.db);
    }
    await loadAndReset(database.db, () => load(tools, script));
  }).finally(() => cleanups.run());
}

function inUse(what: string): Error {
  return new Error(`a Butler server or command is using ${what}. Stop it first.`);
}

async function refuseIfInUse(db: Db): Promise<void> {
  if (!(await waitUntil(async () => !(await hasOtherButlers(db)), DISCONNECT_MS)))
    throw inUse("the database");
}

/** The start of a file, as Latin-1, so that an index in the text is an offset in the file. */
async function readHead(file: string): Promise<string> {
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) throw new Error(`there is no file ${file}.`);
  return (await buffer(fs.createReadStream(file, { end: HEADER_BYTES - 1 }))).toString("latin1");
}

/** Turns the whole backup into SQL, so that a damaged or unfit one is found before anything changes. */
async function unpack(tools: PostgresTools, file: string, script: string): Promise<void> {
  const read = (...args: string[]): Promise<string> =>
    tools.run("pg_restore", [`--schema=${tools.schema}`, ...args, file]).catch((cause: unknown) => {
      const why = messageOf(cause).includes("unsupported version")
        ? `was written by a newer Postgres than this one, ${tools.major}`
        : "can't be read, and may be damaged or cut short";
      throw new Error(`${file} ${why} (${messageOf(cause)}).`, { cause });
    });

  const rows = await read("--data-only", "--table=migrations", "--file=-");
  const applied = rows.match(/^\S+\.sql(?=\t)/gm) ?? [];
  const known = await listKnownMigrations();
  if (!applied.some((name) => known.includes(name))) {
    throw new Error(`${file} is a Postgres dump, but has no Butler data in the schema "${tools.schema}".`);
  }
  const unknown = applied.filter((name) => !known.includes(name));
  if (unknown.length > 0)
    throw new Error(`${file} is from a newer Butler (${unknown.join(", ")}). Upgrade this one.`);

  fs.writeFileSync(script, "", { mode: 0o600 });
  await read("--no-owner", "--no-privileges", "--no-tablespaces", `--file=${script}`);
  const { inDump, instead } = SEARCH_PATH_STATEMENT;
  const offset = (await readHead(script)).indexOf(inDump);
  if (offset < 0) return;
  const handle = await fs.promises.open(script, "r+");
  await handle.write(instead.padEnd(inDump.length), offset).finally(() => handle.close());
}

/** Uses psql, since pg_restore can't share its transaction with the removal of tables that the backup lacks. */
async function load(tools: PostgresTools, script: string): Promise<void> {
  const commands = (statements: string[]): string[] => statements.map((sql) => `--command=${sql}`);
  await tools.run("psql", [
    "--no-psqlrc",
    "--no-password",
    "--quiet",
    "--set=ON_ERROR_STOP=1",
    "--set=VERBOSITY=terse",
    ...commands(RESTORE_STATEMENTS.before),
    `--file=${script}`,
    ...commands(RESTORE_STATEMENTS.after),
  ]);
}
