import { one, type Queryable } from "./pool";

export interface User {
  id: string;
  name: string;
}

export function getWatchdogUser(db: Queryable): Promise<User> {
  return one<User>(db, "select id, name from users where name = 'watchdog'");
}

export function getLocalUser(db: Queryable): Promise<User> {
  return one<User>(db, "select id, name from users where name = 'local'");
}
