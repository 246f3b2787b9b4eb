import fs from "node:fs";
import path from "node:path";
import { findText, folderId } from "./files";
import { endProcess, findProcessesTitled } from "./processes";

const QUIT_GRACE_MS = 1_000;

/** Postgres puts this in the title of every backend, which is how we know ours from all others. */
export function clusterName(dataDir: string): string {
  return `butler-${folderId(dataDir)}`;
}

/** A busy backend outlives a killed postmaster, and its shared memory keeps a new one from starting. */
export async function endOrphanedBackends(dataDir: string): Promise<void> {
  const orphans = findProcessesTitled(`postgres: ${clusterName(dataDir)}: `);
  await Promise.all(orphans.map((orphan) => endProcess(orphan, ["SIGQUIT"], QUIT_GRACE_MS)));
}

/** Clears the way once our postmaster is gone. Returns the environment that the next one needs. */
export async function clearCrashRemains(dataDir: string): Promise<NodeJS.ProcessEnv> {
  await endOrphanedBackends(dataDir);
  const pidFile = path.join(dataDir, "postmaster.pid");
  const oldPid = Math.abs(Number.parseInt(findText(pidFile) ?? "", 10));
  if (!oldPid) {
    fs.rmSync(pidFile, { force: true });
    return {};
  }
  // Postgres takes a zombie or a stranger with the old pid for a running server, unless it is told
  // that the pid is its grandparent's. Unlike deleting the file, that keeps its check on shared
  // memory, which still refuses if someone has started a server on this data by hand.
  return { PG_GRANDPARENT_PID: String(oldPid) };
}
