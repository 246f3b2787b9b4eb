import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { explained } from "./errors";
import { createHome } from "./files";
import type { LocalOptions, LocalTemporal } from "./options";
import { claimPort, isListening, LOOPBACK } from "./ports";
import { serverEnv } from "./programs";
import { ensureSearchAttributes } from "./readiness";
import { stopLeftover, supervise, type ServerKind } from "./supervisor";
import { getTemporalBinary } from "./temporal-binary";

// A short grace: Temporal may wait seconds for open long polls, and SQLite loses nothing to a SIGKILL.
export const TEMPORAL: ServerKind = { name: "temporal", stopSignals: ["SIGTERM"], stopGraceMs: 1_500 };
const DATABASE = "temporal.db";
const UNFINISHED = "first-start-unfinished";

const SQLITE_PRAGMAS = ["journal_mode=WAL", "synchronous=NORMAL"];
const DYNAMIC_CONFIG = [
  "history.transferProcessorMaxPollRPS=1000",
  // Each read of a queue leaves a slice that every later read merges, until the next acknowledgement.
  'history.transferProcessorUpdateAckInterval="1s"',
  'history.timerProcessorUpdateAckInterval="2s"',
  'history.visibilityProcessorUpdateAckInterval="2s"',
  // Lists of workflows share SQLite's one connection with running tasks, so they are written in batches, one at a time.
  "history.visibilityProcessorMaxPollRPS=2",
  "history.visibilityProcessorSchedulerWorkerCount=1",
  "system.enableActivityEagerExecution=true",
  "system.enableEagerWorkflowStart=true",
  "matching.numTaskqueueReadPartitions=1",
  "matching.numTaskqueueWritePartitions=1",
  "frontend.enableServerVersionCheck=false",
];
const ENV = {
  GOGC: "400",
  // Go's idle threads spin, on cores that the worker and Postgres need.
  GOMAXPROCS: String(Math.ceil(os.availableParallelism() / 2)),
  TEMPORAL_VERSION_CHECK_DISABLED: "1",
};

/** Starts the home's Temporal server. The caller holds the home's lock. */
export function startTemporal(
  options: LocalOptions & { searchAttributes: string[] },
): Promise<LocalTemporal> {
  return explained("temporal_start_failed", "The embedded Temporal did not start", async () => {
    const { searchAttributes } = options;
    const local = { ...options, home: createHome(options.home) };
    await stopLeftover(TEMPORAL, local);
    const file = await getTemporalBinary(local.say);
    const folder = prepareFolder(local.home);

    const grpc = await claimPort(local.home, "temporal", 7233);
    const ui = await claimPort(local.home, "temporalUi", 8233);
    const args = argsFor(grpc.port, ui.port, searchAttributes);
    const server = await supervise(
      {
        ...TEMPORAL,
        prepare: () => ({ file, args, cwd: folder, env: serverEnv(ENV) }),
        isReady: async () =>
          (await isListening(ui.port)) && (await ensureSearchAttributes(grpc.port, searchAttributes)),
        dispose() {
          grpc.release();
          ui.release();
        },
      },
      local,
    );
    fs.rmSync(path.join(folder, UNFINISHED), { force: true });
    return { ...server, address: `${LOOPBACK}:${grpc.port}`, uiUrl: `http://${LOOPBACK}:${ui.port}` };
  });
}

/** Temporal creates its tables only if the file is missing, so a half-made database has to go. */
function prepareFolder(home: string): string {
  const folder = path.join(home, "temporal");
  const marker = path.join(folder, UNFINISHED);
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!fs.existsSync(path.join(folder, DATABASE))) fs.writeFileSync(marker, "");
  if (fs.existsSync(marker)) {
    for (const suffix of ["", "-wal", "-shm", "-journal"]) {
      fs.rmSync(path.join(folder, DATABASE + suffix), { force: true });
    }
  }
  return folder;
}

function argsFor(grpcPort: number, uiPort: number, searchAttributes: string[]): string[] {
  return [
    "server",
    "start-dev",
    // Relative, because it becomes part of a URL, where a "?" or "#" in the home's path would end it.
    `--db-filename=${DATABASE}`,
    `--ip=${LOOPBACK}`,
    `--port=${grpcPort}`,
    `--ui-port=${uiPort}`,
    ...SQLITE_PRAGMAS.map((pragma) => `--sqlite-pragma=${pragma}`),
    ...DYNAMIC_CONFIG.map((setting) => `--dynamic-config-value=${setting}`),
    ...searchAttributes.map((name) => `--search-attribute=${name}=Keyword`),
  ];
}
