/** The health check of a worker's container, which has no port to ask. It exits with 1 and the reason. */
import { hostname } from "node:os";
import { openDatabase } from "../db/pool";
import { hasLiveWorker } from "../db/queries/watchdog/processes";
import { messageOf } from "../domain/errors";
import { loadSettings } from "../server/load-settings";
import { connectClient, targetFromEnvironment } from "../server/temporal";
import { heartbeatEveryMs } from "./watchdog/check-health";

const MISSED_BEATS = 3;
/** An idle worker's poll lasts a minute. */
const POLL_SILENCE_S = 150;
const WORKFLOW_QUEUE = 1;

async function check(): Promise<void> {
  const settings = loadSettings(process.env);
  const { DATABASE_URL, TEMPORAL_ADDRESS } = settings.env;
  if (!DATABASE_URL || !TEMPORAL_ADDRESS) throw new Error("Set DATABASE_URL and TEMPORAL_ADDRESS.");

  // The SDK polls from threads of its own, so only the heartbeat shows that the event loop still turns.
  const db = openDatabase(DATABASE_URL, 1);
  if (!(await hasLiveWorker(db, hostname(), MISSED_BEATS * heartbeatEveryMs(settings))))
    throw new Error("No worker on this host has a recent heartbeat in Postgres.");

  const target = targetFromEnvironment(process.env);
  const client = await connectClient(target);
  const { pollers } = await client.workflowService.describeTaskQueue({
    namespace: target.namespace,
    taskQueue: { name: settings.temporal.taskQueue },
    taskQueueType: WORKFLOW_QUEUE,
  });
  const isPolling = pollers.some(
    ({ identity, lastAccessTime }) =>
      identity?.endsWith(`@${hostname()}`) &&
      Date.now() / 1000 - Number(lastAccessTime?.seconds) < POLL_SILENCE_S,
  );
  if (!isPolling) throw new Error("No worker on this host is polling Temporal.");
}

check().then(
  () => process.exit(0),
  (error: unknown) => {
    console.error(messageOf(error));
    process.exit(1);
  },
);
