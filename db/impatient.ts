/**
 * The database for callers who must not hang on a Postgres that is frozen. No timeout can tell that from a slow query
 * or a wait for a lock, so while queries go unanswered, a new connection asks whether Postgres answers at all.
 */
import { CONNECT_TIMEOUT_MS, connectAlone } from "./connection";
import { unavailable } from "./errors";
import type { Db } from "./pool";

/** Silence is counted in ticks and not by the clock, so that a pause of this process is not blamed on Postgres. */
const TICK_MS = 100;
const PROBE_AFTER_TICKS = 4;
const FROZEN_AFTER_TICKS = 24;

export interface ImpatientDb extends Db {
  /** For work that uses the database by another way. It is not stopped: only the wait for it ends. */
  unlessFrozen<T>(work: (gaveUp: AbortSignal) => Promise<T>): Promise<T>;
  stop(): Promise<void>;
}

/** A refusal is an answer too: the queries then fail by themselves. */
async function answers(url: string): Promise<boolean> {
  try {
    const client = await connectAlone(url, { query_timeout: CONNECT_TIMEOUT_MS });
    await client.query("select").finally(() => void client.end());
    return true;
  } catch (error) {
    return !/timeout|ETIMEDOUT/.test(String(error));
  }
}

/** Without `url` (a database with a single session, which a slow query blocks) it waits as long as it takes. */
export function impatient(db: Db, url: string | undefined): ImpatientDb {
  const waiting = new Set<() => void>();
  let silentTicks = 0;
  let isProbing = false;
  const isFrozen = (): boolean => silentTicks >= FROZEN_AFTER_TICKS;
  const frozen = (): Error => unavailable("it does not answer.");

  async function tick(): Promise<void> {
    silentTicks = waiting.size > 0 || isFrozen() ? silentTicks + 1 : 0;
    if (isFrozen()) for (const giveUp of waiting) giveUp();
    if (!url || isProbing || silentTicks < PROBE_AFTER_TICKS) return;
    isProbing = true;
    if (await answers(url)) silentTicks = 0;
    isProbing = false;
  }
  const timer = url ? setInterval(() => void tick(), TICK_MS).unref() : undefined;

  async function unlessFrozen<T>(work: (gaveUp: AbortSignal) => Promise<T>): Promise<T> {
    if (isFrozen()) throw frozen();
    const gaveUp = new AbortController();
    return new Promise<T>((resolve, reject) => {
      const giveUp = (): void => {
        waiting.delete(giveUp);
        gaveUp.abort(frozen());
        reject(frozen());
      };
      waiting.add(giveUp);
      void work(gaveUp.signal)
        .then(resolve, reject)
        .finally(() => waiting.delete(giveUp));
    });
  }

  function answered<T>(result: T): T {
    silentTicks = 0;
    return result;
  }

  return {
    query: (sql, values) => unlessFrozen(async () => answered(await db.query(sql, values))),
    transaction: (work) =>
      unlessFrozen((gaveUp) =>
        db.transaction(async (tx) => {
          const result = answered(await work(tx));
          // Its caller has been told that it failed.
          gaveUp.throwIfAborted();
          return result;
        }),
      ),
    unlessFrozen,
    stop: () => Promise.resolve(clearInterval(timer)),
  };
}
