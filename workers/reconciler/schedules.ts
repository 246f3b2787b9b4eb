/** Postgres holds the schedules. This makes Temporal match them, and fires what Temporal missed. */
import { fireSchedule } from "../../activities/firing";
import {
  claimUnsyncedSchedules,
  hasScheduleWork,
  listFirings,
  markSynced,
  markUnsynced,
} from "../../db/queries/firings";
import type { Services } from "../services";
import { mendEach } from "./temporal-calls";
import { listDriftedSchedules, writeToTemporal } from "./temporal-schedules";

/** Temporal has this long to fire by itself. */
const LATE_MS = 5000;
/** Only a list of all Schedules shows a lost store, a restore or a stray. The first pass makes one, and then every so many. */
const FULL_EVERY = 60;
/** A restore can leave thousands to write, and late firings must not wait for them. */
const MAX_WRITES_A_PASS = 100;
/** A schedule that could not be written is tried again after this long. */
const HOLD_MS = 30_000;

/** Returns one pass. */
export function createScheduleReconciler(services: Services): () => Promise<void> {
  let passes = 0;
  return async () => {
    if (await hasScheduleWork(services.db, LATE_MS)) {
      await fireLateSchedules(services);
      await writeUnsyncedSchedules(services);
    }
    if (passes % FULL_EVERY === 0) await markUnsynced(services.db, await listDriftedSchedules(services));
    passes++;
  };
}

async function fireLateSchedules(services: Services): Promise<void> {
  for (const firing of await listFirings(services.db, LATE_MS)) {
    await fireSchedule(services, firing).catch((err: unknown) =>
      services.log.error({ ...firing, err }, "A schedule could not fire"),
    );
  }
}

async function writeUnsyncedSchedules(services: Services): Promise<void> {
  const { db, log } = services;
  await mendEach(log, await claimUnsyncedSchedules(db, MAX_WRITES_A_PASS, HOLD_MS), async (schedule) => {
    await writeToTemporal(services, schedule);
    await markSynced(db, schedule);
  });
}
