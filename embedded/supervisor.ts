import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../domain/errors";
import type { LocalOptions } from "./options";
import { findRecordedProcess, forgetProcess } from "./pid-file";
import { endProcess, isAlive, type ProcessId } from "./processes";
import type { Command } from "./programs";
import { spawnServer, type ServerProcess } from "./server-process";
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

export interface Supervised {
  pid(): number | undefined;
  stop(): Promise<void>;
}

const READY_TIMEOUT_MS = 120_000;
const BACK_OFF = { firstMs: 100, maxMs: 5_000, resetAfterMs: 10_000 };

/** Stops the server that a killed Butler left running. Only a child of ours could be watched. */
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
