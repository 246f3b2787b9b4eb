import { randomUUID } from "node:crypto";
import { openDatabase } from "../../db/pool";

const urlOf = (name: string) =>
  Object.assign(new URL(process.env.TEST_TEMPLATE_URL!), { pathname: `/${name}` }).href;

async function administer(sql: string) {
  const admin = openDatabase(urlOf("postgres"), 1);
  await admin.query(sql).finally(() => admin.close());
}

/** A database of its own, migrated unless `empty`. */
export async function createDatabase({ connections = 5, empty = false } = {}) {
  const name = `test_${randomUUID().replaceAll("-", "")}`;
  await administer(`create database ${name} template ${empty ? "template0" : "butler"}`);
  const db = openDatabase(urlOf(name), connections);
  return { name, url: urlOf(name), db, close: () => db.close() };
}

/** Whatever is still held. When no task is active, all of it must be zero. */
export async function held(db) {
  const [row] = await db.query(`select
    (select sum(running) from user_slots) as slots,
    (select coalesce(sum(reserved_tokens), 0) from task_budgets) as tokens,
    (select coalesce(sum(reserved_usd), 0) from task_budgets) + (select coalesce(sum(reserved_usd), 0) from daily_budgets) as usd,
    (select count(*) from agent_spawn_records where status in ('running', 'waiting')) as agents,
    (select count(*) from model_attempts where outcome is null) as attempts,
    (select count(*) from steps where lease is not null) as leases,
    (select count(*) from requests where status = 'pending') as requests`);
  return row;
}

export const NOTHING = { slots: 0, tokens: 0, usd: 0, agents: 0, attempts: 0, leases: 0, requests: 0 };
