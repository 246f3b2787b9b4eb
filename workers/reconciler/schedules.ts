import { fireSchedule } from "../../activities/firing";
import { listFirings } from "../../db/queries/firings";
import type { Services } from "../services";
import { syncFirings } from "./firings";

/** Temporal has this long to fire by itself. */
const LATE_MS = 5000;

/** Fires what Temporal missed, as it was lost or had not been told in time, and makes its Schedules match ours. */
export async function reconcileSchedules(services: Services): Promise<void> {
  const { db, client, settings, log } = services;
  for (const firing of await listFirings(db, LATE_MS)) {
    await fireSchedule(services, firing).catch((err: unknown) =>
      log.error({ ...firing, err }, "A schedule could not fire"),
    );
  }
  await syncFirings(db, client, settings.temporal.taskQueue);
}
