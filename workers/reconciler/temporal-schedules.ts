/**
 * Each schedule that will fire has a Temporal Schedule for its next firing alone, in UTC. Temporal reads cron
 * lines and clock changes differently from cron itself, so it is given neither.
 */
import { MONTHS, ScheduleNotFoundError, type ScheduleOptions } from "@temporalio/client";
import { listFirings, type UnsyncedSchedule } from "../../db/queries/firings";
import { id } from "../../domain/contracts/tasks";
import { type Firing, SCHEDULE_WORKFLOW } from "../../domain/contracts/workflow";
import { saveTemporalSchedule } from "../save-temporal-schedule";
import type { Services } from "../services";
import { withinDeadline } from "./temporal-calls";

const LISTING_DEADLINE_MS = 30_000;

const prefixOf = (taskQueue: string): string => `${taskQueue}-schedule-`;
const noteOf = ({ dueAt }: Firing): string => `Due ${dueAt}. Change it through Butler's /schedules.`;

function optionsOf(taskQueue: string, firing: Firing): ScheduleOptions {
  const at = new Date(Math.ceil(Date.parse(firing.dueAt) / 1000) * 1000);
  const calendar = {
    year: at.getUTCFullYear(),
    month: MONTHS[at.getUTCMonth()],
    dayOfMonth: at.getUTCDate(),
    hour: at.getUTCHours(),
    minute: at.getUTCMinutes(),
    second: at.getUTCSeconds(),
  };
  return {
    scheduleId: prefixOf(taskQueue) + firing.scheduleId,
    spec: { calendars: [calendar] },
    action: {
      type: "startWorkflow",
      workflowType: SCHEDULE_WORKFLOW,
      workflowId: `schedule-${firing.scheduleId}`,
      args: [firing],
      taskQueue,
    },
    policies: { overlap: "ALLOW_ALL" },
    state: { paused: false, note: noteOf(firing) },
  };
}

export async function writeToTemporal(
  { client, settings }: Services,
  { scheduleId, dueAt }: UnsyncedSchedule,
): Promise<void> {
  const { taskQueue } = settings.temporal;
  await withinDeadline(client, () =>
    dueAt
      ? saveTemporalSchedule(client, optionsOf(taskQueue, { scheduleId, dueAt }))
      : client.schedule.getHandle(prefixOf(taskQueue) + scheduleId).delete(),
  ).catch((error: unknown) => {
    if (dueAt || !(error instanceof ScheduleNotFoundError)) throw error;
  });
}

/** The ids of those that Temporal lacks, has paused, has for another time, or should not have. */
export async function listDriftedSchedules({ db, client, settings }: Services): Promise<string[]> {
  const prefix = prefixOf(settings.temporal.taskQueue);
  const notes = new Map<string, string | undefined>();
  await client.withDeadline(Date.now() + LISTING_DEADLINE_MS, async () => {
    for await (const { scheduleId, state } of client.schedule.list()) {
      const ownId = scheduleId.slice(prefix.length);
      if (scheduleId.startsWith(prefix) && id.safeParse(ownId).success)
        notes.set(ownId, state.paused ? undefined : state.note);
    }
  });
  const drifted = new Set(notes.keys());
  for (const firing of await listFirings(db)) {
    if (notes.get(firing.scheduleId) === noteOf(firing)) drifted.delete(firing.scheduleId);
    else drifted.add(firing.scheduleId);
  }
  return [...drifted];
}
