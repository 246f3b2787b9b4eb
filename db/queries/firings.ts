import { type Limits, narrowLimits } from "../../domain/brakes/limits";
import { allowedLimits } from "../../domain/brakes/user-limits";
import { nextOfCron, type Schedule } from "../../domain/contracts/schedules";
import type { User } from "../../domain/contracts/users";
import type { Firing } from "../../domain/contracts/workflow";
import type { Settings } from "../../domain/settings";
import { type Db, one, type Queryable } from "../pool";
import { acceptIn } from "./accept";

/** The next firing of every schedule that has one, or only those that are late by `lateMs`. */
export function listFirings(db: Queryable, lateMs?: number): Promise<Firing[]> {
  return db.query(
    `select id as "scheduleId", next_at as "dueAt" from schedules
     where next_at < coalesce(now() - $1 * interval '1 ms', 'infinity') order by next_at`,
    [lateMs],
  );
}

/** Whether a firing is late by `lateMs`, or a schedule is due to be written to Temporal. It reads the ends of two indexes. */
export async function hasScheduleWork(db: Queryable, lateMs: number): Promise<boolean> {
  const sql = `select least((select min(next_at) from schedules) + $1 * interval '1 ms',
    (select min(due_at) from unsynced_schedules), 'infinity') <= now() as "hasWork"`;
  return (await one<{ hasWork: boolean }>(db, sql, [lateMs])).hasWork;
}

export interface UnsyncedSchedule {
  scheduleId: string;
  changes: number;
  /** Null if it is paused, deleted or has fired for the last time. */
  dueAt: string | null;
}

/** Takes them for `holdMs`, after which any worker tries again. Changed ones go before those that drifted. */
export function claimUnsyncedSchedules(
  db: Queryable,
  count: number,
  holdMs: number,
): Promise<UnsyncedSchedule[]> {
  // A lock returns a row's newest version, which `next_at` could lag behind. So `changes` is read without one.
  return db.query(
    `with due as materialized (
       select schedule_id from unsynced_schedules where due_at <= now() order by changes = 0, due_at limit $1 for update skip locked
     ), held as (
       update unsynced_schedules set due_at = now() + $2 * interval '1 ms' where schedule_id in (table due)
     )
     select schedule_id as "scheduleId", changes, (select next_at from schedules where id = schedule_id) as "dueAt"
     from due join unsynced_schedules using (schedule_id) order by changes = 0, due_at`,
    [count, holdMs],
  );
}

/** One that has changed again since it was claimed stays, and is due at once. */
export async function markSynced(db: Queryable, { scheduleId, changes }: UnsyncedSchedule): Promise<void> {
  await db.query("delete from unsynced_schedules where schedule_id = $1 and changes = $2", [
    scheduleId,
    changes,
  ]);
  await db.query("update unsynced_schedules set due_at = now() where schedule_id = $1 and changes > $2", [
    scheduleId,
    changes,
  ]);
}

export async function markUnsynced(db: Queryable, scheduleIds: string[]): Promise<void> {
  const sql = "insert into unsynced_schedules (schedule_id) select unnest($1::uuid[]) on conflict do nothing";
  await db.query(sql, [scheduleIds]);
}

type Due = Pick<Schedule, "input" | "cron" | "timeZone" | "callbackUrl"> &
  Pick<User, "limits"> & { userId: string; setterLimits: Limits | null };

/**
 * Opens the firing's task and moves `next_at` on, so a repeat finds nothing to do, and neither does a firing
 * from before a change. Returns the task's id. If it throws `too_many_tasks`, the firing stays due.
 */
export function fire(db: Db, settings: Settings, { scheduleId, dueAt }: Firing): Promise<string | undefined> {
  return db.transaction(async (tx) => {
    const [due] = await tx.query<Due>(
      `select s.user_id as "userId", s.input, s.cron, s.time_zone as "timeZone", s.callback_url as "callbackUrl", u.limits,
         (select limits from tasks where id = s.set_by) as "setterLimits"
       from schedules s join users u on u.id = s.user_id where s.id = $1 and s.next_at = $2 for update of s`,
      [scheduleId, dueAt],
    );
    if (!due) return undefined;
    await expireRequests(tx, scheduleId);
    const taskId = await acceptIn(tx, {
      userId: due.userId,
      input: due.input,
      limits: narrowLimits(allowedLimits(settings.limits, due), due.setterLimits),
      ifBusy: "enqueue",
      interactive: true,
      metadata: { scheduleId, dueAt },
      callbackUrl: due.callbackUrl ?? undefined,
      maxUnfinished: settings.tasks.maxUnfinished,
    });
    await tx.query("update tasks set schedule_id = $2 where id = $1", [taskId, scheduleId]);
    const after = new Date(Math.max(Date.now(), Date.parse(dueAt)));
    await tx.query("update schedules set next_at = $2, last_task_id = $3 where id = $1", [
      scheduleId,
      due.cron && nextOfCron(due.cron, due.timeZone, after),
      taskId,
    ]);
    return taskId;
  });
}

/** A request already ends at the firing that was next when it opened. This is for one that came sooner. */
async function expireRequests(tx: Queryable, scheduleId: string): Promise<void> {
  const waiting = await tx.query<{ id: string }>(
    "select id from tasks where schedule_id = $1 and status = 'waiting' order by seq for no key update",
    [scheduleId],
  );
  await tx.query(
    `update requests set expires_at = now() where task_id = any ($1) and status = 'pending' and expires_at > now()
     returning tell_dispatcher(task_id, 'wake')`,
    [waiting.map(({ id }) => id)],
  );
}
