import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { messageOf } from "../domain/errors";

/** Runs `pass` now and then after each pause, until `signal` aborts. A pass that fails is logged and tried again. */
export async function every(
  pauseMs: number,
  signal: AbortSignal,
  log: Logger,
  pass: () => Promise<unknown>,
): Promise<void> {
  while (!signal.aborted) {
    await pass().catch(
      (error: unknown) =>
        signal.aborted || log.warn({ error: messageOf(error) }, "A pass failed and will be repeated"),
    );
    await sleep(pauseMs, undefined, { signal }).catch(() => {});
  }
}
