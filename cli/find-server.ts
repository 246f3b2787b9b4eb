import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Settings } from "../domain/settings";
import { loadSettings } from "../workers/load-settings";
import { findRunningServer } from "../workers/local/home-lock";

export const readSettings = (): Settings => loadSettings(process.env);

/** The address of the server that has this home, or that listens where the settings say. It waits for one that is starting. */
export async function findServer(signal: AbortSignal): Promise<string | undefined> {
  const { BUTLER_HOME, BUTLER_HOST, BUTLER_PORT, DATABASE_URL, TEMPORAL_ADDRESS } = readSettings().env;
  if (DATABASE_URL && TEMPORAL_ADDRESS) {
    const url = `http://${BUTLER_HOST.includes(":") ? `[${BUTLER_HOST}]` : BUTLER_HOST}:${BUTLER_PORT}`;
    const response = await fetch(`${url}/healthz`, { signal: AbortSignal.timeout(2000) }).catch(
      () => undefined,
    );
    return response?.ok ? url : undefined;
  }
  for (;;) {
    const server = await findRunningServer(path.resolve(BUTLER_HOME));
    if (!server || server.url || signal.aborted) return server?.url;
    await sleep(200);
  }
}
