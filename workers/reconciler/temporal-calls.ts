/** Calling Temporal from outside a workflow, when it may be away or one workflow may be in trouble. */
import { type Client, isGrpcServiceError, WorkflowNotFoundError } from "@temporalio/client";
import type { Logger } from "pino";
import { messageOf } from "../../domain/errors";

const CALL_DEADLINE_MS = 3000;
/** gRPC's DEADLINE_EXCEEDED and UNAVAILABLE. */
const AWAY_CODES = new Set([4, 14]);
/** So many time-outs in a row mean that Temporal is away, and not that one workflow is in trouble. */
const MAX_TIMEOUTS = 3;

export function isTemporalAway(error: unknown): boolean {
  const { cause = error } = error as Error;
  return isGrpcServiceError(cause) && AWAY_CODES.has(cause.code);
}

export function withinDeadline<T>(client: Client, call: () => Promise<T>): Promise<T> {
  return client.withDeadline(Date.now() + CALL_DEADLINE_MS, call);
}

export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError) return undefined;
  throw error;
}

/** One that can't be mended holds up no other, and the next pass finds it again. */
export async function mendEach<Item extends object>(
  log: Logger,
  items: Item[],
  mend: (item: Item) => Promise<unknown>,
): Promise<void> {
  let timeouts = 0;
  for (const item of items) {
    try {
      await mend(item);
      timeouts = 0;
    } catch (error) {
      if (isTemporalAway(error) && ++timeouts >= MAX_TIMEOUTS) throw error;
      // A run's title is its user's message, which stays out of the log.
      const about: object = { ...item, title: undefined, error: messageOf(error) };
      log.warn(about, "Temporal could not be told; the reconciler will try again");
    }
  }
}
