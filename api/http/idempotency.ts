import { createHash } from "node:crypto";
import { z } from "zod";
import type { Submission } from "../../db/queries/accept";
import { isJsonObject } from "../../domain/models/model";

export const idempotencyHeader = z.object({ "idempotency-key": z.string().min(1).max(255).optional() });

/** The same request gives the same hash, in whatever order its keys were written. */
export function idempotencyOf(key: string | undefined, request: unknown): Submission["idempotency"] {
  if (key === undefined) return undefined;
  const sorted = (_key: string, value: unknown): unknown =>
    isJsonObject(value)
      ? Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return { key, requestHash: createHash("sha256").update(JSON.stringify(request, sorted)).digest("hex") };
}
