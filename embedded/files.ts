import fs from "node:fs";
import path from "node:path";
import { hasSystemCode } from "./errors";

/** Creates the home and its own folders. Returns its absolute path. */
export function createHome(home: string): string {
  const root = path.resolve(home);
  fs.mkdirSync(path.dirname(root), { recursive: true });
  for (const folder of ["logs", "run"]) {
    fs.mkdirSync(path.join(root, folder), { recursive: true, mode: 0o700 });
  }
  const gitignore = path.join(root, ".gitignore");
  if (!fs.existsSync(gitignore)) fs.writeFileSync(gitignore, "*\n");
  return root;
}

export function findText(file: string): string | undefined {
  try {
    return fs.readFileSync(file, "utf8");
  } catch (error) {
    if (hasSystemCode(error, "ENOENT", "ENOTDIR")) return undefined;
    throw error;
  }
}

/** A damaged file counts as a missing one: these files are hints, and must never stop a start. */
export function findJson<T extends object>(file: string): Partial<T> {
  const text = findText(file);
  try {
    return { ...(JSON.parse(text ?? "{}") as Partial<T>) };
  } catch {
    return {};
  }
}

/** Atomically writes a file that only its owner can read. */
export function writePrivate(file: string, text: string): void {
  const draft = `${file}.tmp`;
  fs.writeFileSync(draft, text, { mode: 0o600, flush: true });
  fs.renameSync(draft, file);
}

/** Stays the same when a folder is moved, and differs for a copy of it. */
export function folderId(folder: string): string {
  const { dev, ino } = fs.statSync(folder, { bigint: true });
  return `${dev.toString(36)}-${ino.toString(36)}`;
}

/** Whether a user who owns none of the folders on the way can get to `target`. */
export function isReachableByAll(target: string): boolean {
  const exists = fs.existsSync(target);
  const real = exists ? fs.realpathSync(target) : target;
  if (exists && (fs.statSync(real).mode & 0o001) === 0) return false;
  return path.dirname(real) === real || isReachableByAll(path.dirname(real));
}
