import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import {
  DatabaseError,
  Pool,
  type PoolClient,
  type QueryResult,
  type QueryResultRow,
  TypeOverrides,
  types,
} from "pg";
import { ButlerError, messageOf } from "../domain/errors";

export interface Queryable {
  query<Row extends QueryResultRow>(sql: string, values?: unknown[]): Promise<Row[]>;
}

export interface Db extends Queryable {
  /** `work` must use only the connection that it is handed. */
  transaction<T>(work: (tx: Queryable) => Promise<T>): Promise<T>;
}

export interface Database extends Db {
  close(): Promise<void>;
}

export const CONNECT_TIMEOUT_MS = 5000;

const NAMES = new Map<string, string>();

/** Raised by the SQL functions that check who is writing. */
const FENCE_CODES: Record<string, string> = {
  BT001: "stale_run",
  BT002: "agent_finished",
  BT003: "task_closed",
  BT004: "lease_lost",
};
/** A lost connection, a deadlock, no resources, a shutdown, or a standby that is not yet promoted. */
const PASSING_STATES = /^(08|40|53|57P|25006)/;

function translate(error: unknown): unknown {
  if (error instanceof DatabaseError) {
    const code = FENCE_CODES[error.code ?? ""];
    if (code) return new ButlerError(code, error.message);
    if (!PASSING_STATES.test(error.code ?? "")) return error;
  }
  return new ButlerError("database_unavailable", `Postgres can't be reached: ${messageOf(error)}`, {
    cause: error,
  });
}

const rethrow = (error: unknown): never => {
  throw translate(error);
};

function parsers(): TypeOverrides {
  const overrides = new TypeOverrides();
  const parseDate = types.getTypeParser(types.builtins.TIMESTAMPTZ) as (text: string) => Date;
  overrides.setTypeParser(types.builtins.INT8, Number);
  overrides.setTypeParser(types.builtins.NUMERIC, Number);
  overrides.setTypeParser(types.builtins.TIMESTAMPTZ, (text) => parseDate(text).toISOString());
  return overrides;
}

/** Planning Butler's queries costs Postgres more than running them, so each gets a name and is prepared once for a connection. */
function nameOf(sql: string): string | undefined {
  // One plan would not suit every set of optional filters.
  if (/\$\d+::\w+ is null/.test(sql)) return undefined;
  let name = NAMES.get(sql);
  if (!name) NAMES.set(sql, (name = `butler_${createHash("sha1").update(sql).digest("hex")}`));
  return name;
}

/** A transaction's queries go one after the other, as its connection takes one at a time. */
function queryable(client: Pool | PoolClient, prepare: boolean): Queryable {
  let queue: Promise<unknown> = Promise.resolve();
  return {
    async query<Row extends QueryResultRow>(text: string, values?: unknown[]) {
      const send = (): Promise<QueryResult<Row>> =>
        client.query<Row>({ text, values, name: prepare && values ? nameOf(text) : undefined });
      const result =
        client instanceof Pool ? send() : ((queue = queue.then(send, send)) as ReturnType<typeof send>);
      return (await result.catch(rethrow)).rows;
    },
  };
}

export function openDatabase(url: string, maxConnections: number, prepare = false): Database {
  const pool = new Pool({
    connectionString: url,
    max: maxConnections,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    idleTimeoutMillis: 300_000,
    keepAlive: true,
    application_name: "butler",
    types: parsers(),
  });
  // Without both listeners a lost connection kills the process. The query that needed it reports it.
  pool.on("error", () => {});
  pool.on("connect", (client) => client.on("error", () => {}));

  return {
    ...queryable(pool, prepare),
    async transaction(work) {
      const client = await pool.connect().catch(rethrow);
      const tx = queryable(client, prepare);
      let broken = false;
      try {
        await tx.query("begin");
        const result = await work(tx);
        await tx.query("commit");
        return result;
      } catch (error) {
        await client.query("rollback").catch(() => (broken = true));
        throw error;
      } finally {
        client.release(broken);
      }
    },
    close: () => pool.end(),
  };
}

/**
 * Waits out an outage, so that a reply that was paid for is still there to be written when Postgres
 * is back. Every write through it must be safe to repeat: the first may have committed.
 */
export function patient(db: Db, giveUp: AbortSignal): Db {
  async function retry<T>(attempt: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (giveUp.aborted || !(error instanceof ButlerError && error.code === "database_unavailable"))
          throw error;
        await sleep(200 + Math.random() * 400);
      }
    }
  }
  return {
    query: (sql, values) => retry(() => db.query(sql, values)),
    transaction: (work) => retry(() => db.transaction(work)),
  };
}

/** The only row of a query that always has one. */
export async function one<Row extends QueryResultRow>(
  db: Queryable,
  sql: string,
  values?: unknown[],
): Promise<Row> {
  const [row] = await db.query<Row>(sql, values);
  if (!row) throw new Error(`No row for: ${sql}`);
  return row;
}

/** A parameter for a `json` column. Left to itself, the driver would send a string or an array as SQL text. */
export function json(value: unknown): string {
  return JSON.stringify(value);
}
