import { messageOf } from "../../domain/errors";
import { preview } from "../../domain/text";

const MAX_PATTERNS = 100;

/** Counts a process's logged errors by pattern, until its next heartbeat takes them to Postgres. */
export class ErrorLog {
  private counts = new Map<string, number>();

  /** Takes the arguments of a call to the logger. */
  add(args: unknown[]): void {
    const fields = args[0] instanceof Error ? { err: args[0] } : args[0];
    const { err, error } = (fields ?? {}) as { err?: unknown; error?: unknown };
    const line = [args.find((arg) => typeof arg === "string"), err ?? error]
      .filter(Boolean)
      .map(messageOf)
      .join(": ");
    const pattern = preview(line, 300).replace(/[\da-f-]*\d[\da-f.-]*/gi, "#");
    if (this.counts.has(pattern) || this.counts.size < MAX_PATTERNS)
      this.counts.set(pattern, (this.counts.get(pattern) ?? 0) + 1);
  }

  take(): Map<string, number> {
    const taken = this.counts;
    this.counts = new Map();
    return taken;
  }
}
