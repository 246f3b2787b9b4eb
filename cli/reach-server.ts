/**
 * The server of a command that follows a task: one that runs, or else its own. Commands that use a home's server
 * share a lock. A command stops its own server only once it has that lock alone.
 */
import { closeSync, openSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tryLock } from "fs-native-extensions";
import { ButlerError } from "../domain/errors";
import { getServerUrl } from "./connect";
import { findHome, findServer } from "./find-server";
import { say } from "./output";

declare module "fs-native-extensions" {
  function tryLock(fd: number, options: { shared: boolean }): boolean;
}

const POLL_MS = 100;

export interface Reached {
  url: string | undefined;
  /** It was started for this command, and ends with it. */
  isPassing: boolean;
  leave(): Promise<void> | void;
}

/** Undefined once `signal` is aborted. */
export async function reachServer(mayStart: boolean, signal: AbortSignal): Promise<Reached | undefined> {
  for (;;) {
    const url = await (mayStart ? findServer : getServerUrl)(signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    if (signal.aborted) return undefined;
    const reached = url ? await join(url, signal) : await startOwn(signal);
    if (reached) return reached;
  }
}

/** Undefined if the server was just being stopped. */
async function join(url: string, signal: AbortSignal): Promise<Reached | undefined> {
  const leave = await lockGuests({ shared: true }, signal);
  if (!findHome() || (await findServer(signal)) === url) return { url, isPassing: false, leave };
  leave();
  return undefined;
}

/** Undefined if another command was quicker. */
async function startOwn(signal: AbortSignal): Promise<Reached | undefined> {
  const { startPassingServer } = await import("./server-commands.js");
  const server = await startPassingServer().catch(async (error: unknown) => {
    const isTaken = error instanceof ButlerError && error.code === "home_in_use";
    if (!isTaken || !((await findServer(signal)) || signal.aborted)) throw error;
  });
  if (!server) return undefined;
  async function leave(): Promise<void> {
    const note = "Another command is using this one's server. Waiting for it to end; Ctrl-C stops both.";
    const release = await lockGuests({ shared: false, note }, signal);
    await server?.stop().finally(release);
  }
  return { url: server.url, isPassing: true, leave };
}

/** Waits for the lock, or for `signal`. Returns what releases it, as the end of the process also does. */
async function lockGuests(
  { shared, note }: { shared: boolean; note?: string },
  signal: AbortSignal,
): Promise<() => void> {
  const home = findHome();
  if (!home) return () => {};
  const fd = openSync(path.join(home, "run", "guests"), "a+", 0o600);
  for (let tries = 0; !signal.aborted && !tryLock(fd, { shared }); tries++) {
    if (note && tries === 0) say(note);
    await sleep(POLL_MS);
  }
  return () => closeSync(fd);
}
