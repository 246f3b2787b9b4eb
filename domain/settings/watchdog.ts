import { z } from "zod";
import { DEFAULT_LIMITS, someLimits } from "../brakes/limits";
import { duration, interval } from "../duration";
import { httpUrl, timeZone } from "../validation";

const scheduleInterval = interval.pipe(z.number().min(1000, "must be at least 1s"));

/** Read as minutes after midnight. */
const timeOfDay = z
  .string('must be a time in quotes, such as "22:00"')
  .regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'must be a time such as "22:00"')
  .transform((text) => Number.parseInt(text) * 60 + Number(text.slice(-2)));

const MONITOR_LIMITS = {
  ...DEFAULT_LIMITS,
  maxAgents: 0,
  maxModelCalls: 4,
  maxToolCalls: 60,
  maxTokens: 100_000,
  maxCostUsd: 0.25,
  maxActiveTime: 120_000,
  maxOutputTokens: 2000,
  dailyCostUsd: 1,
  dailyModelCalls: 300,
};

export const watchdogSettings = z.strictObject({
  l1Every: interval.prefault("5m"),
  l2Every: scheduleInterval.prefault("15m"),
  l3Every: scheduleInterval.prefault("60m"),
  unansweredAfter: interval.prefault("6m"),
  promiseAfter: duration.prefault("7m"),
  needsAnswerAfter: duration.prefault("5m"),
  heartbeatStaleAfter: interval.prefault("20m"),
  stuckAfter: interval.prefault("15m"),
  killAfter: interval.prefault("30m"),
  dedupeFor: duration.prefault("20m"),
  followUp: z.boolean().default(true),
  webhook: httpUrl.optional(),
  discord: httpUrl.optional(),
  telegram: z
    .strictObject({
      botToken: z.string().regex(/^[\w:-]+$/, "must be the token that BotFather gave"),
      chatId: z.union([z.string(), z.int()]),
      apiUrl: httpUrl.default("https://api.telegram.org"),
    })
    .optional(),
  quietHours: z
    .strictObject({ from: timeOfDay, to: timeOfDay, timeZone: timeZone.default("UTC") })
    .optional(),
  limits: someLimits.prefault({}).transform((limits) => ({ ...MONITOR_LIMITS, ...limits })),
});
export type WatchdogSettings = z.infer<typeof watchdogSettings>;
