import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "pg";
import { connectAlone } from "./connection";

export interface Changes {
  /** Yields at once, and again whenever the task may have new events or a new status, until `signal` aborts. */
  watch(taskId: string, what: "events" | "status", signal: AbortSignal): AsyncGenerator<void>;
  close(): Promise<void>;
}

const RECONNECT_MS = 1000;

/**
 * A notification is only a hint to read the table, and a slow poll backs it up, so none is needed for
 * correctness. Without `url` (a database with no LISTEN) the poll is all there is, and it is faster.
 */
export function watchChanges(url: string | undefined): Changes {
  const hints = new EventEmitter().setMaxListeners(0);
  const pollMs = url ? 2000 : 100;
  let client: Client | undefined;
  let closed = false;

  async function listenUntilLost(to: string): Promise<void> {
    const current = (client = await connectAlone(to));
    const lost = new Promise<void>((resolve) => current.on("end", resolve));
    current.on("notification", ({ payload = "" }) => {
      const [taskId, what] = payload.split(" ");
      hints.emit(`${taskId} events`);
      if (what) hints.emit(payload);
    });
    if (!closed) await current.query("listen butler_events").then(() => lost);
  }

  async function keepListening(to: string): Promise<void> {
    while (!closed) {
      await listenUntilLost(to).catch(() => {});
      void client?.end();
      await sleep(RECONNECT_MS, undefined, { ref: false });
    }
  }
  if (url) void keepListening(url);

  return {
    async *watch(taskId, what, signal) {
      let changed = false;
      let wake = (): void => {};
      const hint = (): void => {
        changed = true;
        wake();
      };
      const poll = setInterval(hint, pollMs);
      hints.on(`${taskId} ${what}`, hint);
      signal.addEventListener("abort", hint);
      try {
        while (!signal.aborted) {
          changed = false;
          yield;
          if (!changed) await new Promise<void>((resolve) => (wake = resolve));
        }
      } finally {
        clearInterval(poll);
        hints.off(`${taskId} ${what}`, hint);
        signal.removeEventListener("abort", hint);
      }
    },
    async close() {
      closed = true;
      await client?.end().catch(() => {});
    },
  };
}
