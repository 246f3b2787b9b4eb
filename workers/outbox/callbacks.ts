/** Empties the outbox of callbacks, as every worker does. */
import { Webhook } from "standardwebhooks";
import { guardedRequest } from "../../activities/tools/guarded-http";
import { type Callback, claimCallbacks, dropCallback, retryCallback } from "../../db/queries/callbacks";
import { STOPPED_EARLY } from "../../domain/brakes/stopped-answer";
import { ButlerError, messageOf } from "../../domain/errors";
import { every } from "../every";
import type { Services } from "../services";
import { announceResult } from "../watchdog/schedule-results";
import type { Refusal } from "./channels";

const POLL_MS = 1000;
const AT_ONCE = 50;
const TIMEOUT_MS = 15_000;
const HOLD_MS = 2 * TIMEOUT_MS;
const MAX_RETRY_MS = 3_600_000;
/** With the back-off, about a day. */
const MAX_TRIES = 36;
const GONE = 410;

function bodyOf({ state, hasSchema, createdAt }: Callback): string {
  const { output, status } = state;
  const result: unknown =
    hasSchema && output !== null && !output.startsWith(STOPPED_EARLY) ? JSON.parse(output) : null;
  return JSON.stringify({ type: `task.${status}`, timestamp: createdAt, data: { ...state, result } });
}

/** Returns nothing if the receiver took it. No reason names the URL, which may hold a secret. */
async function post(
  { settings }: Services,
  url: string,
  callback: Callback,
  stopping: AbortSignal,
): Promise<(Refusal & { isFinal: boolean }) | undefined> {
  const body = bodyOf(callback);
  const now = new Date();
  const headers = {
    "content-type": "application/json",
    "webhook-id": callback.id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": new Webhook(callback.secret).sign(callback.id, now, body),
  };
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), TIMEOUT_MS);
  const signal = AbortSignal.any([stopping, late.signal]);
  try {
    const options = { method: "POST", headers, body, signal, maxRedirects: 0, maxBytes: 1000 };
    const { status, headers: answer } = await guardedRequest(url, options, settings.web);
    if (status >= 200 && status < 300) return undefined;
    const retryAfterMs = Number(answer["retry-after"]) * 1000 || 0;
    return { reason: `HTTP ${status}`, retryAfterMs, isFinal: status === GONE };
  } catch (error) {
    const reason = late.signal.aborted ? "No answer in time." : messageOf(error);
    return { reason, retryAfterMs: 0, isFinal: error instanceof ButlerError };
  } finally {
    clearTimeout(timer);
  }
}

async function deliver(services: Services, callback: Callback, stopping: AbortSignal): Promise<void> {
  const { db, log } = services;
  const { id, url, failures, state } = callback;
  if (!url) await announceResult(services, callback);
  const refusal = url && (await post(services, url, callback, stopping));
  if (!refusal) return dropCallback(db, id);

  const about = { taskId: state.id, webhookId: id, error: refusal.reason };
  if (refusal.isFinal || failures + 1 >= MAX_TRIES) {
    log.warn(about, "A callback was given up");
    return dropCallback(db, id);
  }
  log.warn(about, "A callback failed and will be repeated");
  await retryCallback(db, id, Math.min(Math.max(1000 * 2 ** failures, refusal.retryAfterMs), MAX_RETRY_MS));
}

/** A pass does not wait for its deliveries, so a slow receiver holds up no other. */
export async function deliverCallbacks(services: Services, stopping: AbortSignal): Promise<void> {
  const log = services.log.child({ loop: "callbacks" });
  const inFlight = new Set<Promise<unknown>>();
  await every(Math.min(POLL_MS, services.settings.recovery.reconcileEvery), stopping, log, async () => {
    for (const callback of await claimCallbacks(services.db, AT_ONCE - inFlight.size, HOLD_MS)) {
      const delivery = deliver(services, callback, stopping)
        .catch((error: unknown) =>
          log.warn(
            { webhookId: callback.id, error: messageOf(error) },
            "A callback failed and will be repeated",
          ),
        )
        .finally(() => inFlight.delete(delivery));
      inFlight.add(delivery);
    }
  });
  await Promise.all(inFlight);
}
