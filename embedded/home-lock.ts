import path from "node:path";
import { ButlerError } from "../domain/errors";
import { explained } from "./errors";
import { tryLockFile, type FileLock } from "./file-lock";
import { createHome } from "./files";
import { type Addresses, findRecordedProcess, forgetProcess, recordProcess } from "./pid-file";
import { findProcess } from "./processes";
import { waitUntil } from "./wait";

export interface HomeLock {
  /** Tells `findRunningServer` where this server listens. */
  announce(addresses: Addresses): Promise<void>;
  release(): Promise<void>;
}

const RECORD = "server";
const HANDOVER_MS = 2_000;

/** Creates the home and makes this process its only server, until it releases the lock or dies. */
export function lockHome(home: string): Promise<HomeLock> {
  return inHome(home, async () => {
    const root = createHome(home);
    const self = findProcess(process.pid);
    if (!self) throw new Error("the system does not list this process");
    let lock: FileLock | undefined = await takeLock(root);
    recordProcess(root, RECORD, self);
    return {
      async announce(addresses) {
        if (lock) recordProcess(root, RECORD, { ...self, ...addresses });
      },
      async release() {
        if (!lock) return;
        forgetProcess(root, RECORD);
        lock.release();
        lock = undefined;
      },
    };
  });
}

/** The server that holds this home. It has no `url` while it is starting. */
export function findRunningServer(home: string): Promise<(Addresses & { pid: number }) | undefined> {
  return inHome(home, async () => {
    // Trying the lock instead would, for a moment, turn a starting server away.
    const server = findRecordedProcess(home, RECORD);
    return server && { ...server, started: undefined };
  });
}

async function takeLock(home: string): Promise<FileLock> {
  let lock: FileLock | undefined;
  // Wait a moment for a holder with no pid file: it has only just taken the lock, is dying, or is in another container.
  await waitUntil(() => {
    lock = tryLockFile(path.join(home, "run", "lock"));
    return Boolean(lock ?? findRecordedProcess(home, RECORD));
  }, HANDOVER_MS);
  if (lock) return lock;

  const other = findRecordedProcess(home, RECORD);
  const who = other ? ` (pid ${other.pid}, ${other.url ?? "still starting"})` : "";
  throw new ButlerError(
    "home_in_use",
    `Another Butler server${who} is using ${home}. Stop it, or set BUTLER_HOME to another folder.`,
  );
}

function inHome<T>(home: string, work: () => Promise<T>): Promise<T> {
  return explained("home_unusable", `Can't use ${home} as BUTLER_HOME`, work);
}
