import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ButlerError } from "../domain/errors";
import type { Settings } from "../domain/settings";
import { findRunningServer } from "../embedded/home-lock";
import { loadSettings } from "../server/load-settings";

export const readSettings = (): Settings => loadSettings(process.env);

/** Undefined if the server is not looked for in a home. */
export function findHome(): string | undefined {
  const { BUTLER_URL, BUTLER_HOME, DATABASE_URL, TEMPORAL_ADDRESS } = readSettings().env;
  return BUTLER_URL || (DATABASE_URL && TEMPORAL_ADDRESS) ? undefined : path.resolve(BUTLER_HOME);
}

const LOCAL_PATIENCE_MS = 2000;
const REMOTE_PATIENCE_MS = 10_000;

/**
 * The address in BUTLER_URL, else of the server that has this home or listens where the settings say.
 * It waits for one that is starting in this home.
 */
export async function findServer(signal: AbortSignal): Promise<string | undefined> {
  const { BUTLER_URL, BUTLER_HOST, BUTLER_PORT } = readSettings().env;
  if (BUTLER_URL) {
    const url = BUTLER_URL.replace(/\/+$/, "");
    if (await isButler(url, REMOTE_PATIENCE_MS, signal)) return url;
    throw new ButlerError(
      "no_server",
      `No Butler answers at ${url} (BUTLER_URL). Check the address, or start one there with \`butler start\`.`,
    );
  }
  const home = findHome();
  if (!home) {
    const url = `http://${BUTLER_HOST.includes(":") ? `[${BUTLER_HOST}]` : BUTLER_HOST}:${BUTLER_PORT}`;
    return (await isButler(url, LOCAL_PATIENCE_MS, signal)) ? url : undefined;
  }
  for (;;) {
    const server = await findRunningServer(home);
    if (!server || server.url || signal.aborted) return server?.url;
    await sleep(200);
  }
}

/** A problem document counts too: the next request will meet it again, and show it. */
async function isButler(url: string, patienceMs: number, signal: AbortSignal): Promise<boolean> {
  try {
    const response = await fetch(`${url}/healthz`, {
      signal: AbortSignal.any([signal, AbortSignal.timeout(patienceMs)]),
    });
    const { status, code } = (await response.json()) as { status?: unknown; code?: unknown };
    return status === "ok" || code === "starting" || code === "forbidden_host";
  } catch {
    return false;
  }
}
