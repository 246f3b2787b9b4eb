/** The outbox that the trigger `queue_callback` fills. */
import type { Task } from "../../domain/contracts/tasks";
import { one, type Queryable } from "../pool";

export interface Callback {
  id: string;
  state: Pick<
    Task,
    "id" | "sessionId" | "status" | "output" | "stoppedBy" | "error" | "pending" | "metadata"
  >;
  hasSchema: boolean;
  /** Null for a scheduled task whose results go to the alert channels. */
  url: string | null;
  secret: string;
  createdAt: string;
  failures: number;
}

export async function getCallbackSecret(db: Queryable, userId: string): Promise<string> {
  const sql = "select callback_secret as secret from users where id = $1";
  return (await one<{ secret: string }>(db, sql, [userId])).secret;
}

/** Takes due callbacks for `holdMs`, after which another worker would try them. First tries go before retries. */
export function claimCallbacks(db: Queryable, count: number, holdMs: number): Promise<Callback[]> {
  return db.query(
    `with due as materialized (
       select id from callbacks where due_at <= now() order by failures, due_at limit $1 for update skip locked
     )
     update callbacks c set due_at = now() + $2 * interval '1 ms' from due, tasks t join users u on u.id = t.user_id
     where c.id = due.id and t.id = c.task_id
     returning c.id, c.state, t.output_schema is not null as "hasSchema", t.callback_url as url, u.callback_secret as secret,
       c.created_at as "createdAt", c.failures`,
    [count, holdMs],
  );
}

export async function retryCallback(db: Queryable, id: string, inMs: number): Promise<void> {
  await db.query(
    "update callbacks set failures = failures + 1, due_at = now() + $2 * interval '1 ms' where id = $1",
    [id, inMs],
  );
}

export async function dropCallback(db: Queryable, id: string): Promise<void> {
  await db.query("delete from callbacks where id = $1", [id]);
}
