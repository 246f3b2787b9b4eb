import { setTimeout as delay } from "node:timers/promises";

const POLL_MS = 25;

/** Calls `check` until it returns something truthy or the time runs out. Returns its last result. */
export async function waitUntil<T>(check: () => T | Promise<T>, timeoutMs = Infinity): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  for (; ; await delay(POLL_MS)) {
    const result = await check();
    if (result || performance.now() >= deadline) return result;
  }
}
