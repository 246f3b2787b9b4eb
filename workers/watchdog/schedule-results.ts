/** The results of schedules that have no `callbackUrl` travel as alerts. */
import type { Callback } from "../../db/queries/callbacks";
import { announce, resolveOthers } from "../../db/queries/watchdog/alerts";
import { linkToTask } from "../../domain/contracts/temporal-links";
import { clip } from "../../domain/text";
import { channelsOf } from "../outbox/channels";
import type { WatchdogDeps } from "./deps";

const MAX_CHARS = 10_000;

function describe({ status, output, error, pending }: Callback["state"]): string {
  if (status === "waiting") return `A scheduled task waits for you: ${pending.at(-1)?.prompt}`;
  if (error) return `A scheduled task failed (${error.code}). ${error.message}`;
  return output ?? "A scheduled task was cancelled.";
}

/** A repeat says nothing, as its subject is known. */
export async function announceResult(deps: WatchdogDeps, { id, state }: Callback): Promise<void> {
  const { db, settings } = deps;
  const message = clip(describe(state), MAX_CHARS);
  await announce(db, {
    finding: { kind: "schedule_result", subject: id, message, isLasting: false, taskId: state.id },
    diagnostics: { link: linkToTask(deps, state.id) },
    dedupeMs: settings.watchdog.dedupeFor,
    channels: channelsOf(settings.watchdog).map(({ name }) => name),
  });
  // Nothing is wrong, so none stays open.
  await resolveOthers(db, ["schedule_result"], []);
}
