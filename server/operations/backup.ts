import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { listAppliedMigrations } from "../../db/migrate";
import { ButlerError } from "../../domain/errors";
import { explained } from "../../embedded/errors";
import { createHome } from "../../embedded/files";
import { hasPgliteData } from "../../embedded/pglite";
import { findClusterMajor } from "../../embedded/postgres-cluster";
import type { ServiceOptions } from "../service-options";
import { homeOf, withDatabase } from "../with-database";
import { getPostgresTools, type PostgresTools } from "./postgres-tools";

/** A new path in the home's backups. The names of one kind sort by age. */
export function backupPath(home: string, kind: string, extension = "dump"): string {
  const folder = path.join(createHome(home), "backups");
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  return path.join(folder, `${kind}-${new Date().toISOString().replace(/[-:.]/g, "")}.${extension}`);
}

/** `write` makes a draft, which is then renamed, so that no incomplete file or folder has a backup's name. */
export async function writeAtomically(
  target: string,
  write: (draft: string) => Promise<unknown>,
): Promise<void> {
  const draft = path.join(path.dirname(target), `.${randomUUID()}.partial`);
  try {
    await write(draft);
    fs.renameSync(draft, target);
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
}

/** One snapshot, so it is consistent even while a server writes. */
export function dump(tools: PostgresTools, file: string): Promise<void> {
  return writeAtomically(file, (draft) => {
    fs.writeFileSync(draft, "", { mode: 0o600, flag: "wx" });
    const schema = `--schema="${tools.schema.replaceAll('"', '""')}"`;
    return tools.run("pg_dump", ["--no-password", "--format=custom", schema, `--file=${draft}`]);
  });
}

/** Returns the path of the backup. */
export function backUp(options: ServiceOptions, wanted?: string): Promise<string> {
  return explained("backup_failed", "No backup was written", async () => {
    const home = homeOf(options);
    const { DATABASE_URL } = options.settings.env;
    const chosen = wanted === undefined ? undefined : path.resolve(wanted);
    if (chosen && fs.existsSync(chosen)) throw new Error(`${chosen} already exists. Name a new file.`);
    if (chosen && !fs.existsSync(path.dirname(chosen)))
      throw new Error(`there is no folder ${path.dirname(chosen)}.`);

    const where = DATABASE_URL ? "the database of DATABASE_URL" : home;
    const nothing = new ButlerError("nothing_to_back_up", `There is no Butler data in ${where} to back up.`);
    if (!DATABASE_URL && !findClusterMajor(home) && !hasPgliteData(home)) throw nothing;
    return withDatabase(options, async (database) => {
      if ((await listAppliedMigrations(database.db)).length === 0) throw nothing;
      const tools = await getPostgresTools(database, options.say);
      const file = chosen ?? backupPath(home, "butler");
      await dump(tools, file);
      return file;
    });
  });
}
