/** Delivers callbacks and alerts, each at least once. Any number of processes may do so at the same time. */
import { setTimeout as sleep } from "node:timers/promises";
import { claimDeliveries, type Delivery, postponeDelivery, removeDelivery } from "../../db/queries/outbox";
import { getAlert } from "../../db/queries/watchdog/alerts";
import { isQuietAt } from "../../domain/contracts/alerts";
import { messageOf } from "../../domain/errors";
import { every } from "../every";
import type { WatchdogDeps } from "../watchdog/deps";
import { channelNamesOf, postAlert } from "./alert-channels";
import { postCallback } from "./callbacks";
import type { Refusal } from "./refusal";
import { announceScheduleResult } from "./schedule-results";

const POLL_MS = 1000;
const CALLBACKS_AT_ONCE = 50;
const TIMEOUT_MS = 15_000;
const MAX_RETRY_MS = 3_600_000;
/** With the back-off, about a day. */
const MAX_TRIES = 36;
/** After a failure, the channel's other alerts wait at least this long. */
const CHANNEL_REST_MS = 5000;
/** At a shutdown, deliveries get this long to finish, and as long again to note that they were cut off. */
const STOP_MS = 500;

function claim(deps: WatchdogDeps, maxCallbacks: number, channels: string[]): Promise<Delivery[]> {
  const isQuiet = isQuietAt(new Date(), deps.settings.watchdog.quietHours);
  return claimDeliveries(deps.db, { maxCallbacks, channels, isQuiet, holdMs: 2 * TIMEOUT_MS });
}

async function post(
  deps: WatchdogDeps,
  delivery: Delivery,
  signal: AbortSignal,
): Promise<Refusal | undefined> {
  const { db, settings } = deps;
  if (delivery.channel !== null)
    return postAlert(settings.watchdog, delivery.channel, await getAlert(db, delivery.alertId), signal);
  if (delivery.url) return postCallback(delivery.url, delivery, settings.web, signal);
  await announceScheduleResult(deps, delivery);
  return undefined;
}

/** Returns whether the receiver took it. */
async function deliver(deps: WatchdogDeps, delivery: Delivery, cutOff: AbortSignal[]): Promise<boolean> {
  const { db, log } = deps;
  const { id, failures } = delivery;
  // AbortSignal.any holds its sources weakly, so an AbortSignal.timeout among them may never fire.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), TIMEOUT_MS);
  const refusal = await post(deps, delivery, AbortSignal.any([late.signal, ...cutOff]))
    .catch((error: unknown): Refusal => ({ reason: messageOf(error) }))
    .finally(() => clearTimeout(timer));
  if (!refusal) return removeDelivery(db, id).then(() => true);

  const { reason: error, retryAfterMs = 0, isFinal = false } = refusal;
  const givesUp = isFinal || failures + 1 >= MAX_TRIES;
  if (delivery.channel === null) {
    const message = givesUp ? "A callback was given up" : "A callback failed and will be repeated";
    log.warn({ taskId: delivery.state.id, webhookId: id, error }, message);
  } else {
    const { channel, alertId } = delivery;
    log[givesUp ? "error" : "warn"]({ channel, alertId, error }, "An alert could not be delivered");
  }
  const atLeast = (ms: number): number => Math.min(Math.max(ms, retryAfterMs), MAX_RETRY_MS);
  const delays = { retryInMs: atLeast(1000 * 2 ** failures), channelRestMs: atLeast(CHANNEL_REST_MS) };
  await (givesUp ? removeDelivery(db, id) : postponeDelivery(db, id, delays));
  return false;
}

/** An alert is followed by the rest of its channel's, until one fails. */
async function deliverFrom(deps: WatchdogDeps, first: Delivery, ...cutOff: AbortSignal[]): Promise<void> {
  let next: Delivery | undefined = first;
  while (next && (await deliver(deps, next, cutOff)) && next.channel !== null)
    [next] = await claim(deps, 0, [next.channel]);
}

/** For a process that ends afterwards. */
export async function deliverDueAlerts(deps: WatchdogDeps): Promise<void> {
  const due = await claim(deps, 0, channelNamesOf(deps.settings.watchdog));
  await Promise.all(due.map((first) => deliverFrom(deps, first)));
}

export function startOutbox(
  deps: WatchdogDeps,
  sends: { callbacks: boolean; alerts: boolean },
): { stop(): Promise<void> } {
  const log = deps.log.child({ loop: "outbox" });
  const channels = sends.alerts ? channelNamesOf(deps.settings.watchdog) : [];
  const [stopping, cutOff] = [new AbortController(), new AbortController()];
  const inFlight = new Set<Promise<unknown>>();

  // A pass does not wait for its deliveries, so a slow receiver holds up no other.
  const pollMs = Math.min(POLL_MS, deps.settings.recovery.reconcileEvery);
  const polling = every(pollMs, stopping.signal, log, async () => {
    const room = sends.callbacks ? Math.max(0, CALLBACKS_AT_ONCE - inFlight.size) : 0;
    for (const first of await claim(deps, room, channels)) {
      const delivering = deliverFrom(deps, first, cutOff.signal)
        .catch((error: unknown) => log.warn({ error: messageOf(error) }, "A delivery will be repeated"))
        .finally(() => inFlight.delete(delivering));
      inFlight.add(delivering);
    }
  });

  return {
    async stop() {
      stopping.abort();
      const finished = polling.then(() => Promise.all(inFlight));
      await Promise.race([finished, sleep(STOP_MS, undefined, { ref: false })]);
      cutOff.abort();
      await Promise.race([finished, sleep(STOP_MS, undefined, { ref: false })]);
    },
  };
}
