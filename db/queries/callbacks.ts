import { one, type Queryable } from "../pool";

export async function getCallbackSecret(db: Queryable, userId: string): Promise<string> {
  const sql = "select callback_secret as secret from users where id = $1";
  return (await one<{ secret: string }>(db, sql, [userId])).secret;
}
