import {
  changeTiming,
  MAX_SCHEDULES,
  type NewSchedule,
  noTiming,
  type Schedule,
  type ScheduleChange,
} from "../../domain/contracts/schedules";
import { ButlerError } from "../../domain/errors";
import { type Db, json, one, type Queryable } from "../pool";

const SCHEDULE = `id, input, cron, at, time_zone as "timeZone", callback_url as "callbackUrl", paused, next_at as "nextAt",
  last_task_id as "lastTaskId", created_at as "createdAt"`;

/** Newest first. */
export function listSchedules(db: Queryable, userId: string): Promise<Schedule[]> {
  return db.query(`select ${SCHEDULE} from schedules where user_id = $1 order by seq desc`, [userId]);
}

export async function findSchedule(db: Queryable, userId: string, id: string): Promise<Schedule | undefined> {
  const sql = `select ${SCHEDULE} from schedules where user_id = $1 and id = $2`;
  return (await db.query<Schedule>(sql, [userId, id]))[0];
}

/** With `call`, a repeat returns what the first try made. */
export function createSchedule(
  db: Db,
  userId: string,
  wanted: NewSchedule,
  call?: { key: string; taskId: string },
): Promise<Schedule> {
  return db.transaction(async (tx) => {
    // The lock makes parallel requests count one after the other.
    const user = await one<{ time_zone: string }>(
      tx,
      "select time_zone from users where id = $1 for no key update",
      [userId],
    );
    const [made] = await tx.query<Schedule>(`select ${SCHEDULE} from schedules where call_key = $1`, [
      call?.key,
    ]);
    if (made) return made;
    const timing = changeTiming(noTiming(user.time_zone), wanted, new Date());
    await makeRoom(tx, userId);
    return one<Schedule>(
      tx,
      `insert into schedules (user_id, input, cron, at, time_zone, paused, next_at, callback_url, call_key, set_by)
       values ($userId, $input, $cron, $at, $timeZone, $paused, $nextAt, $callbackUrl, $key, $taskId) returning ${SCHEDULE}`,
      {
        ...timing,
        userId,
        input: json(wanted.input),
        callbackUrl: wanted.callbackUrl,
        key: call?.key,
        taskId: call?.taskId,
      },
    );
  });
}

/** The oldest one-off that has fired gives way. */
async function makeRoom(tx: Queryable, userId: string): Promise<void> {
  const { count } = await one<{ count: number }>(tx, "select count(*) from schedules where user_id = $1", [
    userId,
  ]);
  if (count < MAX_SCHEDULES) return;
  const dropped = await tx.query(
    `delete from schedules where id = (
       select id from schedules where user_id = $1 and next_at is null and not paused order by seq limit 1 for update
     ) returning id`,
    [userId],
  );
  if (dropped.length === 0)
    throw new ButlerError(
      "too_many_schedules",
      `A user has at most ${MAX_SCHEDULES} schedules. Delete one first.`,
    );
}

export function changeSchedule(
  db: Db,
  userId: string,
  id: string,
  change: ScheduleChange,
  byTaskId?: string,
): Promise<Schedule | undefined> {
  return db.transaction(async (tx) => {
    const [old] = await tx.query<Schedule>(
      `select ${SCHEDULE} from schedules where user_id = $1 and id = $2 for update`,
      [userId, id],
    );
    if (!old) return undefined;
    const timing = changeTiming(old, change, new Date());
    const { input = old.input, callbackUrl = old.callbackUrl } = change;
    return one<Schedule>(
      tx,
      `update schedules set input = $input, cron = $cron, at = $at, time_zone = $timeZone, paused = $paused, next_at = $nextAt,
         callback_url = $callbackUrl, set_by = coalesce($byTaskId, set_by)
       where id = $id returning ${SCHEDULE}`,
      { ...timing, id, input: json(input), callbackUrl, byTaskId },
    );
  });
}

export async function deleteSchedule(db: Queryable, userId: string, id: string): Promise<boolean> {
  const sql = "delete from schedules where user_id = $1 and id = $2 returning id";
  return (await db.query(sql, [userId, id])).length > 0;
}

export async function isScheduled(db: Queryable, taskId: string): Promise<boolean> {
  return (await db.query("select from tasks where id = $1 and schedule_id is not null", [taskId])).length > 0;
}
