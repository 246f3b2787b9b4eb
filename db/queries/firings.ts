import { allowedLimits } from "../../domain/brakes/user-limits";
import type { Firing } from "../../domain/contracts/firing";
import { nextOfCron, type Schedule } from "../../domain/contracts/schedules";
import type { User } from "../../domain/contracts/users";
import type { Settings } from "../../domain/settings";
import type { Db, Queryable } from "../pool";
import { acceptIn } from "./accept";

/** The next firing of every schedule that has one, or only those that are late by `lateMs`. */
export function listFirings(db: Queryable, lateMs?: number): Promise<Firing[]> {
  return db.query(
    `select id as "scheduleId", next_at as "dueAt" from schedules
     where next_at < coalesce(now() - $1 * interval '1 ms', 'infinity') order by next_at`,
    [lateMs],
  );
}

type Due = Pick<Schedule, "input" | "cron" | "timeZone" | "callbackUrl"> &
  Pick<User, "limits"> & { userId: string };

/**
 * Opens the firing's task and moves `next_at` on, so a repeat finds nothing to do, and neither does a firing
 * from before a change. Returns the task's id. If it throws `too_many_tasks`, the firing stays due.
 */
export function fire(db: Db, settings: Settings, { scheduleId, dueAt }: Firing): Promise<string | undefined> {
  return db.transaction(async (tx) => {
    const [due] = await tx.query<Due>(
      `select s.user_id as "userId", s.input, s.cron, s.time_zone as "timeZone", s.callback_url as "callbackUrl", u.limits
       from schedules s join users u on u.id = s.user_id where s.id = $1 and s.next_at = $2 for update of s`,
      [scheduleId, dueAt],
    );
    if (!due) return undefined;
    await expireRequests(tx, scheduleId);
    const taskId = await acceptIn(tx, {
      userId: due.userId,
      input: due.input,
      limits: allowedLimits(settings.limits, due),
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
