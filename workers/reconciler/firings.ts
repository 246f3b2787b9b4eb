/**
 * Each schedule that will fire has a Temporal Schedule for its next firing alone, in UTC. Temporal reads cron
 * lines and clock changes differently from cron itself, so it is given neither.
 */
import {
  type Client,
  MONTHS,
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  type ScheduleOptions,
} from "@temporalio/client";
import type { Queryable } from "../../db/pool";
import { listFirings } from "../../db/queries/firings";
import { type Firing, SCHEDULE_WORKFLOW } from "../../domain/contracts/firing";
import { id } from "../../domain/contracts/tasks";
import { CALL_DEADLINE_MS } from "./dispatcher";

const LISTING_DEADLINE_MS = 30_000;
/** A restore can leave thousands to write, and the reconciler has other work. */
const MAX_WRITES_A_PASS = 50;

const prefixOf = (taskQueue: string): string => `${taskQueue}-schedule-`;
const noteOf = ({ dueAt }: Firing): string => `Due ${dueAt}. Change it through Butler's /schedules.`;

function optionsOf(taskQueue: string, firing: Firing) {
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
  } satisfies ScheduleOptions;
}

/** The list lags, so a Schedule may be there after all, or be gone. The next pass sees it as it is. */
function ignoreRace(error: unknown): void {
  if (!(error instanceof ScheduleNotFoundError || error instanceof ScheduleAlreadyRunning)) throw error;
}

export async function syncFirings(db: Queryable, client: Client, taskQueue: string): Promise<void> {
  const prefix = prefixOf(taskQueue);
  const notes = new Map<string, string | undefined>();
  await client.withDeadline(Date.now() + LISTING_DEADLINE_MS, async () => {
    for await (const { scheduleId, state } of client.schedule.list()) {
      if (scheduleId.startsWith(prefix) && id.safeParse(scheduleId.slice(prefix.length)).success)
        notes.set(scheduleId, state.paused ? undefined : state.note);
    }
  });

  const writes: (() => Promise<unknown>)[] = [];
  // Read after the list, so that what another worker has just made is not taken for a stray.
  for (const firing of await listFirings(db)) {
    const options = optionsOf(taskQueue, firing);
    const { scheduleId } = options;
    if (!notes.has(scheduleId)) writes.push(() => client.schedule.create(options));
    else if (notes.get(scheduleId) !== options.state.note)
      writes.push(() => client.schedule.getHandle(scheduleId).update(() => options));
    notes.delete(scheduleId);
  }
  for (const stray of notes.keys()) writes.push(() => client.schedule.getHandle(stray).delete());
  for (const write of writes.slice(0, MAX_WRITES_A_PASS))
    await client.withDeadline(Date.now() + CALL_DEADLINE_MS, write).catch(ignoreRace);
}
