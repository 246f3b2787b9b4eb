/** From findings to stored alerts, and from those to the channels. */
import {
  announce,
  claimDelivery,
  endDelivery,
  resolveOthers,
  selectNews,
} from "../../db/queries/watchdog/alerts";
import { countRestarts } from "../../db/queries/watchdog/processes";
import { describeActivity } from "../../db/queries/watchdog/suspects";
import { type AlertKind, type Finding, isQuietAt } from "../../domain/contracts/alerts";
import { linkToTask } from "../../domain/contracts/temporal-links";
import { type Channel, channelsOf, POST_TIMEOUT_MS, postAlert } from "../outbox/channels";
import type { WatchdogDeps } from "./deps";

/** Leaves most of the pool to the tasks. */
const AT_ONCE = 4;
const MAX_RETRY_MS = 15 * 60_000;
/** With the back-off, about a day. */
const MAX_FAILURES = 100;

/** `findings` is all that is wrong now of these kinds, so their other open alerts are resolved. */
export async function report(deps: WatchdogDeps, kinds: AlertKind[], findings: Finding[]): Promise<void> {
  const { db, settings, log } = deps;
  const dedupeMs = settings.watchdog.dedupeFor;
  const channels = channelsOf(settings.watchdog).map(({ name }) => name);
  async function raise(finding: Finding): Promise<void> {
    const { taskId, since, note } = finding;
    const diagnostics = {
      ...(await describeActivity(db, taskId)),
      restarts: since ? await countRestarts(db, since) : undefined,
      link: taskId ? linkToTask(deps, taskId) : (deps.temporalUiUrl ?? null),
      note,
    };
    const alert = await announce(db, { finding, diagnostics, dedupeMs, channels });
    if (alert) log.warn({ alert: alert.kind, alertId: alert.id, taskId }, alert.message);
  }
  const news = await selectNews(db, findings, dedupeMs);
  for (let start = 0; start < news.length; start += AT_ONCE)
    await Promise.all(news.slice(start, start + AT_ONCE).map(raise));
  await resolveOthers(db, kinds, findings);
}

export async function deliverAlerts(deps: WatchdogDeps): Promise<void> {
  await Promise.all(channelsOf(deps.settings.watchdog).map((channel) => drain(deps, channel)));
}

/** Stops at the first failure, so that a channel that is down or limits us is not hammered. */
async function drain({ db, settings, log }: WatchdogDeps, channel: Channel): Promise<void> {
  for (;;) {
    const delivery = await claimDelivery(
      db,
      channel.name,
      isQuietAt(new Date(), settings.watchdog.quietHours),
      3 * POST_TIMEOUT_MS,
    );
    if (!delivery) return;
    const { channel: _, failures, ...alert } = delivery;
    const refusal = await postAlert(channel, alert);
    const willRetry = refusal && failures < MAX_FAILURES;
    await endDelivery(
      db,
      delivery,
      willRetry ? Math.min(Math.max(500 * 2 ** failures, refusal.retryAfterMs), MAX_RETRY_MS) : undefined,
    );
    if (!refusal) continue;
    log[willRetry ? "warn" : "error"](
      { channel: channel.name, alertId: alert.id, error: refusal.reason },
      "An alert could not be delivered",
    );
    return;
  }
}
