import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { explained } from "./errors";
import { waitForLock } from "./file-lock";
import { isReachableByAll } from "./files";
import type { LocalOptions } from "./options";

export interface Installer {
  /** Its folder in the cache. */
  name: string;
  /** What a person calls it. */
  title: string;
  /** Programs it starts must inherit `lockFd`, so that one that outlives us still keeps others out. */
  install(folder: string, lockFd: number): Promise<void>;
}

const ROOT_CACHE = "/var/cache/butler";
const COMPLETE = ".butler-complete";
const INSTALL_TIMEOUT_MS = 30 * 60_000;

/** The one folder of installed programs that all of a user's homes share. */
export function cacheFolder(): string {
  const { XDG_CACHE_HOME } = process.env;
  const chosen = XDG_CACHE_HOME && path.isAbsolute(XDG_CACHE_HOME) && path.join(XDG_CACHE_HOME, "butler");
  if (process.getuid?.() !== 0) return chosen || path.join(os.homedir(), ".cache", "butler");
  // Root's Postgres runs as another user, who can't load programs from a private folder.
  return chosen && isReachableByAll(chosen) ? chosen : ROOT_CACHE;
}

export function findInstalled(name: string): string | undefined {
  const folder = path.join(cacheFolder(), name);
  return fs.existsSync(path.join(folder, COMPLETE)) ? folder : undefined;
}

/** Installs in place, since conda's programs can't be moved; a marker file, written last, says that the install is complete. */
export function installOnce(installer: Installer, say: LocalOptions["say"]): Promise<string> {
  const { name, title } = installer;
  const folder = path.join(cacheFolder(), name);
  return explained("install_failed", `Could not install ${title} into ${folder}`, async () => {
    createCache(path.dirname(folder));
    const onWait = (): void => say(`Waiting for another install of ${title}…`);
    const lock = await waitForLock(`${folder}.lock`, AbortSignal.timeout(INSTALL_TIMEOUT_MS), onWait);
    if (!lock) throw new Error(`another process still holds ${folder}.lock`);
    try {
      // Another process may have finished it while this one waited.
      if (findInstalled(name)) return folder;
      say(`Installing ${title} into ${folder} (once)…`);
      fs.rmSync(folder, { recursive: true, force: true });
      await installer.install(folder, lock.fd);
      fs.writeFileSync(path.join(folder, COMPLETE), "");
      return folder;
    } finally {
      lock.release();
    }
  });
}

function createCache(folder: string): void {
  if (fs.existsSync(folder)) return;
  createCache(path.dirname(folder));
  // A strict umask would shut out the user that root's Postgres runs as.
  if (fs.mkdirSync(folder, { recursive: true }) && process.getuid?.() === 0) fs.chmodSync(folder, 0o755);
}
