import fs from "node:fs";
import path from "node:path";
import { findCondaBin } from "./conda";
import { isReachableByAll } from "./files";
import type { LocalOptions } from "./options";
import { findOnPath, isProgram, run } from "./programs";

const OLDEST_MAJOR = 14;
const CONDA_MAJOR = 18;
const DEBIAN_FOLDER = "/usr/lib/postgresql";

/** Installed binaries, else conda-forge's. A cluster opens only with the `major` version that made it. */
export async function findPostgresBinaries(
  major: number | undefined,
  say: LocalOptions["say"],
): Promise<{ binDir: string; major: number } | undefined> {
  for await (const binDir of installedFolders()) {
    const found = await findMajor(binDir);
    if (found && (major ? found === major : found >= OLDEST_MAJOR)) return { binDir, major: found };
  }
  const wanted = major ?? CONDA_MAJOR;
  const binDir = await findCondaBin({ spec: `postgresql=${wanted}`, title: `Postgres ${wanted}` }, say);
  return binDir === undefined ? undefined : { binDir, major: wanted };
}

async function* installedFolders(): AsyncGenerator<string> {
  yield* findOnPath("postgres").map((file) => path.dirname(file));
  for (const file of findOnPath("pg_config")) {
    const binDir = await run({ file, args: ["--bindir"] }).catch(() => undefined);
    if (binDir) yield binDir;
  }
  const versions = fs.existsSync(DEBIAN_FOLDER) ? fs.readdirSync(DEBIAN_FOLDER) : [];
  yield* versions
    .sort((a, b) => Number(b) - Number(a))
    .map((version) => path.join(DEBIAN_FOLDER, version, "bin"));
}

/** Undefined for a folder with client programs only, or one that root's unprivileged user can't reach. */
async function findMajor(binDir: string): Promise<number | undefined> {
  const file = path.join(binDir, "postgres");
  if (!isProgram(file) || !isProgram(path.join(binDir, "initdb"))) return undefined;
  if (process.getuid?.() === 0 && !isReachableByAll(file)) return undefined;
  return readMajor(file);
}

/** The major version of one of Postgres's programs. Undefined if it does not run. */
export async function readMajor(file: string): Promise<number | undefined> {
  const version = await run({ file, args: ["--version"] }).catch(() => "");
  return Number(/\(PostgreSQL\) (\d+)/.exec(version)?.[1]) || undefined;
}
