import { EventEmitter } from "node:events";
import { Client } from "pg";
import { CONNECT_TIMEOUT_MS } from "./pool";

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
  let retry: NodeJS.Timeout | undefined;
  let closed = false;

  function listen(): void {
    const current = new Client({
      connectionString: url,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
    });
    client = current;
    const reconnect = (): void => {
      if (closed || client !== current) return;
      client = undefined;
      current.end().catch(() => {});
      retry = setTimeout(listen, RECONNECT_MS);
    };
    current.on("error", reconnect).on("end", reconnect);
    current.on("notification", ({ payload = "" }) => {
      const [taskId, what] = payload.split(" ");
      hints.emit(`${taskId} events`);
      if (what) hints.emit(payload);
    });
    current
      .connect()
      .then(() => current.query("listen butler_events"))
      .catch(reconnect);
  }
  if (url) listen();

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
      clearTimeout(retry);
      await client?.end().catch(() => {});
    },
  };
}
