import fs from "node:fs";
// Pinned to 1.5: 1.6 crashes Node 20 as it loads.
import { tryLock } from "fs-native-extensions";

export interface FileLock {
  /** A child that inherits this descriptor keeps the lock held for as long as it lives. */
  fd: number;
  release(): void;
}

/**
 * The kernel holds the lock, so it ends with its process, however that dies. The file must never be
 * deleted: two processes could then each lock a file of the same name.
 */
export function tryLockFile(file: string): FileLock | undefined {
  const fd = fs.openSync(file, "a", 0o600);
  let held = false;
  try {
    held = tryLock(fd);
  } finally {
    if (!held) fs.closeSync(fd);
  }
  return held ? { fd, release: () => fs.closeSync(fd) } : undefined;
}
