import type { Queryable } from "../../pool";

export async function hasLiveWorker(db: Queryable, host: string, silenceMs: number): Promise<boolean> {
  const rows = await db.query(
    `select from processes
     where host = $1 and 'worker' = any (roles) and not stopped and seen_at > now() - $2 * interval '1 ms'`,
    [host, silenceMs],
  );
  return rows.length > 0;
}
