import type { Queryable } from "../pool";

export async function ping(db: Queryable): Promise<void> {
  await db.query("select from migrations limit 1");
}
