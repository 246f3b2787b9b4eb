import type { ErrorCode } from "../domain/error-codes";
import { ButlerError, messageOf } from "../domain/errors";

/** Runs `work`, and turns whatever it throws into a ButlerError of one line. */
export async function explained<T>(code: ErrorCode, prefix: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    if (cause instanceof ButlerError) throw cause;
    throw new ButlerError(code, `${prefix}: ${messageOf(cause).replace(/\s*\n\s*/g, " ")}`, { cause });
  }
}

/** The line of a program's output that best says why it failed. */
export function reasonIn(output: string): string {
  const lines = output
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  const reason = lines.find((line) => /FATAL|PANIC|panic:|^Error|error:|critical/.test(line)) ?? lines.at(-1);
  return reason?.slice(0, 300) ?? "no output";
}

export function hasSystemCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as { code?: string } | undefined)?.code ?? "");
}
