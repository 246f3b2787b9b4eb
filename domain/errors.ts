import type { ErrorCode } from "./error-codes";

/** A fault with a stable `code` and a message that says what to do about it. */
export class ButlerError extends Error {
  override readonly name: string = "ButlerError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export const hasCode = (error: unknown, code: ErrorCode): boolean =>
  error instanceof ButlerError && error.code === code;

/** The message of anything thrown. A failed dual-stack connect has only a `code`. */
export function messageOf(error: unknown): string {
  if (typeof error !== "object" || error === null) return String(error);
  const { message, code } = error as { message?: string; code?: string };
  return message || code || "unknown error";
}
