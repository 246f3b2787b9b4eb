import fs from "node:fs";
import path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../domain/errors";
import { reasonIn } from "./errors";
import type { LocalOptions, Supervised } from "./options";
import { findRecordedProcess, forgetProcess, recordProcess } from "./pid-file";
import { endProcess, findProcess, isAlive, type ProcessId } from "./processes";
import { type Command, start } from "./programs";
import { waitUntil } from "./wait";

export interface ServerKind {
  /** Names its log and its pid file. */
  name: string;
  /** From the gentlest up; SIGKILL follows. */
  stopSignals: NodeJS.Signals[];
  stopGraceMs: number;
}

export interface Service extends ServerKind {
  /** Called before every launch, to clear the way and say what to run. */
  prepare(): Command | Promise<Command>;
  isReady(): Promise<boolean>;
  /** Called once, when the service has stopped for good or has failed to start. */
  dispose(): void | Promise<void>;
}

interface ServerProcess {
  id: ProcessId;
  exited: Promise<unknown>;
  /** Why it failed, by its own output. */
  describeFailure(): string;
}

const MAX_LOG_BYTES = 10_000_000;
const READY_TIMEOUT_MS = 120_000;
const BACK_OFF = { firstMs: 100, maxMs: 5_000, resetAfterMs: 10_000 };

// The shell becomes the server only once its pid is on record, so no crash leaves an unknown one behind.
const GATE = 'read -r go && exec "$@" </dev/null';

/** Starts a server in a process group of its own, with its output in the home's `logs/<name>.log`. */
async function spawnServer(home: string, name: string, command: Command): Promise<ServerProcess> {
  const logFile = path.join(home, "logs", `${name}.log`);
  if (fs.existsSync(logFile) && fs.statSync(logFile).size > MAX_LOG_BYTES)
    fs.renameSync(logFile, `${logFile}.1`);
  const logFd = fs.openSync(logFile, "a", 0o600);
  const logStart = fs.fstatSync(logFd).size;
  const describeFailure = (): string =>
    `${reasonIn(fs.readFileSync(logFile).subarray(logStart).toString())} (see ${logFile})`;
  const args = ["-c", GATE, "sh", command.file, ...command.args];
  const child = start({ ...command, file: "/bin/sh", args }, logFd, { detached: true });
  fs.closeSync(logFd);
  try {
    const id = child.pid && findProcess(child.pid);
    if (!id) throw new Error((await child).originalMessage || "it was killed as it started");
    recordProcess(home, name, id);
    child.stdin.write("\n");
    return { id, exited: child, describeFailure };
  } finally {
    child.stdin.end();
  }
}

/** Stops the server that a killed Butler left running. It can't be kept, as only a child's exit can be watched. */
export async function stopLeftover(kind: ServerKind, { home, log }: LocalOptions): Promise<void> {
  const leftover = findRecordedProcess(home, kind.name);
  if (!leftover) return;
  log.info({ service: kind.name, servicePid: leftover.pid }, "stopping a server left by an earlier start");
  await endProcess(leftover, kind.stopSignals, kind.stopGraceMs);
}

/** Starts a service, waits until it is ready, and restarts it whenever it dies. */
export async function supervise(service: Service, { home, log }: LocalOptions): Promise<Supervised> {
  const stopping = new AbortController();
  let current: ServerProcess | undefined;
  const end = (id: ProcessId): Promise<void> => endProcess(id, service.stopSignals, service.stopGraceMs);

  async function launch(): Promise<void> {
    const server = await spawnServer(home, service.name, await service.prepare());
    current = server;
    const isOver = (): boolean => stopping.signal.aborted || !isAlive(server.id);
    const inTime = await waitUntil(async () => isOver() || (await service.isReady()), READY_TIMEOUT_MS);
    if (inTime && !isOver()) return;
    await end(server.id);
    throw new Error(`${inTime ? "" : "it was not ready in time: "}${server.describeFailure()}`);
  }

  async function keepAlive(): Promise<void> {
    const stopped = new Promise((resolve) => stopping.signal.addEventListener("abort", resolve));
    let waitMs = BACK_OFF.firstMs;
    for (;;) {
      const upSince = performance.now();
      await Promise.race([current?.exited, stopped]);
      if (stopping.signal.aborted) return;
      if (performance.now() - upSince > BACK_OFF.resetAfterMs) waitMs = BACK_OFF.firstMs;
      log.warn({ service: service.name, waitMs }, "an embedded server is down; restarting it");
      try {
        await delay(waitMs, undefined, { signal: stopping.signal });
        await launch();
        log.info({ service: service.name }, "an embedded server is back");
      } catch (error) {
        if (stopping.signal.aborted) return;
        log.error({ service: service.name, reason: messageOf(error) }, "an embedded server did not restart");
      }
      waitMs = Math.min(waitMs * 2, BACK_OFF.maxMs);
    }
  }

  async function shutDown(watching?: Promise<void>): Promise<void> {
    stopping.abort();
    await watching;
    if (current) {
      await end(current.id);
      await current.exited;
    }
    forgetProcess(home, service.name);
    await service.dispose();
  }

  try {
    await launch();
  } catch (error) {
    await shutDown();
    throw error;
  }
  const watching = keepAlive();
  let stopped: Promise<void> | undefined;
  return {
    pid: () => (current && isAlive(current.id) ? current.id.pid : undefined),
    stop: () => (stopped ??= shutDown(watching)),
  };
}
