import fs from "node:fs";
import path from "node:path";
import { migrate, needsUpgrade } from "../../db/migrate";
import { ButlerError, messageOf } from "../../domain/errors";
import type { ServiceOptions } from "../service-options";
import { homeOf, type OpenDatabase } from "../with-database";
import { backupPath, dump, writeAtomically } from "./backup";
import { getPostgresTools } from "./postgres-tools";

const KIND = "before-migration";
const KEPT = 5;

/** Migrates, after a backup if the database is an embedded one with an older schema. Go on with the database it returns. */
export async function migrateWithBackup(
  opened: OpenDatabase,
  options: ServiceOptions,
): Promise<OpenDatabase & { applied: string[] }> {
  let database = opened;
  if (!options.settings.env.DATABASE_URL && (await needsUpgrade(opened.db))) {
    database = await backUpFirst(opened, options).catch((cause: unknown) => {
      const message = `The database was not migrated, because the backup before it failed: ${messageOf(cause)}`;
      throw new ButlerError("backup_failed", message, { cause });
    });
  }
  return { ...database, applied: await migrate(database.db) };
}

async function backUpFirst(opened: OpenDatabase, options: ServiceOptions): Promise<OpenDatabase> {
  const home = homeOf(options);
  const target = backupPath(home, KIND, opened.singleSession ? "pglite" : "dump");
  let database = opened;
  if (opened.singleSession && opened.whileStopped) {
    database = await opened.whileStopped(() =>
      writeAtomically(target, (draft) =>
        fs.promises.cp(path.join(home, "pglite"), draft, { recursive: true }),
      ),
    );
  } else {
    await dump(await getPostgresTools(opened, options.say), target);
  }
  options.say(`Backed up the database to ${target} before migrating it.`);

  const folder = path.dirname(target);
  // The new one is set apart, since a clock that was put back would make it look the oldest.
  const older = fs
    .readdirSync(folder)
    .filter((name) => name.startsWith(`${KIND}-`) && name !== path.basename(target));
  for (const name of older.toSorted().slice(0, 1 - KEPT))
    fs.rmSync(path.join(folder, name), { recursive: true });
  return database;
}
