import fs from "node:fs";
// Pinned to 1.5: 1.6 crashes Node 20 as it loads.
import { tryLock } from "fs-native-extensions";
import { waitUntil } from "./wait";

export interface FileLock {
  /** A child that inherits this descriptor keeps the lock held for as long as it lives. */
  fd: number;
  release(): void;
}

/**
 * The kernel holds the lock, so it ends with its process, however that dies. The file must never be
 * deleted: two processes could then each lock a file of the same name.
 */
export function tryLockFile(file: string, shared = false): FileLock | undefined {
  const fd = fs.openSync(file, "a+", 0o600);
  let held = false;
  try {
    held = tryLock(fd, { shared });
  } finally {
    if (!held) fs.closeSync(fd);
  }
  return held ? { fd, release: () => fs.closeSync(fd) } : undefined;
}

/** Calls `onWait` if the lock is taken. Returns nothing once `signal` is aborted. */
export async function waitForLock(
  file: string,
  signal: AbortSignal,
  onWait: () => void,
  shared = false,
): Promise<FileLock | undefined> {
  let lock = tryLockFile(file, shared);
  if (!lock && !signal.aborted) onWait();
  await waitUntil(() => signal.aborted || (lock ??= tryLockFile(file, shared)));
  return lock;
}
