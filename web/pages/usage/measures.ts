import type { Task } from "../../../domain/contracts/tasks";
import type { USAGE_GROUPS } from "../../../domain/contracts/users";

export type Grouping = (typeof USAGE_GROUPS)[number];
export type Measure = keyof Task["usage"];

const DAY_MS = 86_400_000;
const count = (value: number): string => value.toLocaleString();
/** A few cheap calls cost less than a cent, which must not read as nothing. */
function dollars(value: number): string {
  const digits = value > 0 && value < 0.1 ? 5 : 2;
  return `$${value.toLocaleString([], { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

export const MEASURES: Record<Measure, { label: string; format: (value: number) => string }> = {
  costUsd: { label: "Cost", format: dollars },
  modelCalls: { label: "Model calls", format: count },
  inputTokens: { label: "Input tokens", format: count },
  outputTokens: { label: "Output tokens", format: count },
  cachedTokens: { label: "Cached tokens", format: count },
  unpricedCalls: { label: "Unpriced calls", format: count },
};

/** UTC days, up to today. */
export function lastDays(length: number): string[] {
  return Array.from({ length }, (_, index) =>
    new Date(Date.now() - (length - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
}
