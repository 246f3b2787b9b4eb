import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { reasonIn } from "./errors";
import { recordProcess } from "./pid-file";
import { findProcess, type ProcessId } from "./processes";
import type { Command } from "./programs";

export interface ServerProcess {
  id: ProcessId;
  exited: Promise<unknown>;
  /** Why it failed, by its own output. */
  describeFailure(): string;
}

const MAX_LOG_BYTES = 10_000_000;

// The shell becomes the server only once its pid is on record, so no crash leaves an unknown one behind.
const GATE = 'read -r go && exec "$@" </dev/null';

/** Starts a server in a process group of its own, with its output in the home's `logs/<name>.log`. */
export async function spawnServer(home: string, name: string, command: Command): Promise<ServerProcess> {
  const logFile = path.join(home, "logs", `${name}.log`);
  const logFd = openLog(logFile);
  const logStart = fs.fstatSync(logFd).size;
  try {
    const child = spawn("/bin/sh", ["-c", GATE, "sh", command.file, ...command.args], {
      cwd: command.cwd,
      env: command.env,
      ...command.user,
      detached: true,
      stdio: ["pipe", logFd, logFd, command.fd ?? "ignore"],
    });
    const exited = new Promise((resolve) => child.once("exit", resolve));
    await once(child, "spawn");
    child.stdin?.on("error", () => undefined);
    try {
      const id = child.pid && findProcess(child.pid);
      if (!id) throw new Error("it was killed as it started");
      recordProcess(home, name, id);
      child.stdin?.write("\n");
      const describeFailure = (): string =>
        `${reasonIn(fs.readFileSync(logFile).subarray(logStart).toString())} (see ${logFile})`;
      return { id, exited, describeFailure };
    } finally {
      child.stdin?.end();
    }
  } finally {
    fs.closeSync(logFd);
  }
}

function openLog(file: string): number {
  const size = fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  if (size > MAX_LOG_BYTES) fs.renameSync(file, `${file}.1`);
  return fs.openSync(file, "a", 0o600);
}
