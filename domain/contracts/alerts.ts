import { z } from "zod";
import type { WatchdogSettings } from "../settings/watchdog";
import { clip, preview } from "../text";
import { id, timestamp } from "./tasks";

export const alertKind = z.enum([
  "service_down",
  "unanswered",
  "broken_promise",
  "watchdog_silent",
  "stuck_agent",
  "orphaned_task",
  "context_overflow",
  "provider_down",
  "restart_loop",
  "error_pattern",
  "recovery_exhausted",
  "budget_stopped",
  "needs_answer",
  "schedule_result",
]);
export type AlertKind = z.infer<typeof alertKind>;

const diagnostics = z
  .object({
    restarts: z.int().describe("Starts of a Butler process since the trouble began."),
    activeAgents: z.array(z.string()),
    lastStep: z.string().nullable(),
    link: z.string().nullable(),
    note: z.string().describe("What the monitor's model made of it."),
  })
  .partial();
export type Diagnostics = z.infer<typeof diagnostics>;

export const alert = z
  .object({
    id,
    kind: alertKind,
    message: z.string(),
    sessionId: id.optional(),
    taskId: id.optional(),
    diagnostics,
    createdAt: timestamp,
    resolvedAt: timestamp.nullable(),
  })
  .meta({ id: "Alert" });
export type Alert = z.infer<typeof alert>;

export const watchdogState = z.object({
  layers: z.array(z.object({ layer: z.enum(["l1", "l2", "l3"]), lastRanAt: timestamp.nullable() })),
});
export type WatchdogState = z.infer<typeof watchdogState>;

/** Something that a check sees now. The same kind and subject are the same alert. */
export interface Finding {
  kind: AlertKind;
  subject: string;
  message: string;
  /** An outage or a stall, which is announced again after `dedupeFor`. The rest are announced once. */
  isLasting: boolean;
  taskId?: string;
  /** Ends the sentence "30 tasks …". Findings of one kind that have the same one can share an alert. */
  trouble?: string;
  /** When the trouble began. */
  since?: string;
  note?: string;
}

/** Plain lines that can't mention anyone: a zero-width space after @ defeats every chat's parser. */
export function alertText({
  kind,
  message,
  diagnostics: { restarts, activeAgents, lastStep, link, note },
  resolvedAt,
}: Alert): string {
  return [
    kind === "schedule_result"
      ? clip(message, 1700)
      : `Butler ${kind}${resolvedAt ? " (since resolved)" : ""}: ${preview(message, 900)}`,
    note && `Monitor: ${preview(note, 400)}`,
    lastStep && `Last step: ${lastStep}`,
    activeAgents?.length && `Active agents: ${preview(activeAgents.join(", "), 200)}`,
    restarts && `Restarts since it began: ${restarts}`,
    link,
  ]
    .filter(Boolean)
    .join("\n")
    .replaceAll("@", "@\u200B");
}

export function isQuietAt(at: Date, hours: WatchdogSettings["quietHours"]): boolean {
  if (!hours) return false;
  const time = at.toLocaleTimeString("en-GB", { timeZone: hours.timeZone, hourCycle: "h23" });
  const minute = Number(time.slice(0, 2)) * 60 + Number(time.slice(3, 5));
  return hours.from <= hours.to
    ? minute >= hours.from && minute < hours.to
    : minute >= hours.from || minute < hours.to;
}
