/** Postgres, Temporal, `butler start` and one more worker, each a process that comes back when it is killed. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { pino } from "pino";
import { openDatabase } from "../../db/pool";
import { SEARCH_ATTRIBUTES } from "../../domain/contracts/workflow";
import { startPostgres, startTemporal } from "../../embedded";
import { Cleanups } from "../../server/cleanups";
import { apiAt } from "../support/api";
import { startModel } from "../support/model";
import { createPlace } from "../support/process";
import { until } from "../support/wait";
import type { Victim } from "./plan";

export const CLIENTS = 30;

// Exactly enough slots, so that one that leaks gets a delegation refused. Recovery has its default settings.
const LIMITS = { maxConcurrent: CLIENTS * 3, dailyCostUsd: 1e6, dailyModelCalls: 1e6 };

export async function startCluster() {
  const cleanups = new Cleanups(pino());
  try {
    return { ...(await startParts(cleanups)), close: () => cleanups.run() };
  } catch (error) {
    await cleanups.run();
    throw error;
  }
}

async function startParts(cleanups: Cleanups) {
  const home = mkdtempSync(path.join(tmpdir(), "butler-chaos-"));
  cleanups.add(async () => rmSync(home, { recursive: true, force: true }));
  const options = { home, log: pino({ level: "silent" }), say: console.error };
  const postgres = cleanups.own(await startPostgres(options));
  if (postgres.singleSession)
    throw new Error("This needs a real Postgres: install one, or put micromamba on PATH.");
  const temporal = cleanups.own(
    await startTemporal({ ...options, searchAttributes: Object.values(SEARCH_ATTRIBUTES) }),
  );
  const db = openDatabase(postgres.url, 1);
  const model = await startModel();
  const place = createPlace(
    { limits: LIMITS },
    {
      DATABASE_URL: postgres.url,
      TEMPORAL_ADDRESS: temporal.address,
      OPENAI_BASE_URL: model.url,
      BUTLER_LOG_LEVEL: "warn",
    },
  );
  cleanups.add(() => Promise.all([place.close(), model.close(), db.close()]));

  let [server, worker] = await Promise.all([place.start(), place.worker()]);
  const launched = [server, worker];
  const api = apiAt(() => server.url);
  const isReady = async () => (await api.request("GET", "/readyz")).status === 200;

  return {
    api,
    db,
    model,
    /** `kill -9`. Resolves once the victim is back; `onDead` is called in between. */
    async kill(victim: Victim, onDead: () => void) {
      if (victim === "postgres" || victim === "temporal") {
        const service = { postgres, temporal }[victim];
        const pid = await until(() => service.pid());
        process.kill(pid, "SIGKILL");
        onDead();
        await until(async () => (service.pid() ?? pid) !== pid && (await isReady()), 60_000);
        return;
      }
      await { server, worker }[victim].stop("SIGKILL");
      onDead();
      launched.push(victim === "server" ? (server = await place.start()) : (worker = await place.worker()));
    },
    /** Those that ended without being killed. */
    crashed: () =>
      launched.filter(({ child }) => (child.exitCode ?? child.signalCode ?? "SIGKILL") !== "SIGKILL"),
    logs: () => launched.map(({ output }) => output.stderr.slice(-2000)).join("\n"),
  };
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;
