import { setTimeout as sleep } from "node:timers/promises";

/** Polls until `check` returns something truthy, and returns that. */
export async function until<T>(check: () => T | Promise<T>, timeoutMs = 30_000): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await check();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${String(check)}`);
    await sleep(25);
  }
}

/** A promise that the test resolves, to hold a scripted reply back. */
export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
