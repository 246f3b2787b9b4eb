/** The server of a command that follows a task: one that is running, or else one that the command starts. */
import { hasCode } from "../domain/errors";
import { findHome, findServer, getServerUrl, lockServerUse } from "./find-server";

interface Reached {
  url: string | undefined;
  /** It was started for this command, and ends with it. */
  isTemporary: boolean;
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
  const leave = await lockServerUse(true, signal);
  if (!findHome() || (await findServer(signal)) === url) return { url, isTemporary: false, leave };
  leave();
  return undefined;
}

/** Undefined if another command was quicker. */
async function startOwn(signal: AbortSignal): Promise<Reached | undefined> {
  const { startTemporaryServer } = await import("./server-commands.js");
  const server = await startTemporaryServer().catch(async (error: unknown) => {
    if (!hasCode(error, "home_in_use") || !((await findServer(signal)) || signal.aborted)) throw error;
  });
  if (!server) return undefined;
  async function leave(): Promise<void> {
    const release = await lockServerUse(false, signal);
    await server?.stop().finally(release);
  }
  return { url: server.url, isTemporary: true, leave };
}
