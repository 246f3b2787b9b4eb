/** Reads what each CLI prints. Any field may be missing: the formats change between versions. */
import { parseJson } from "../../../domain/json";
import type { TokenUsage } from "../../../domain/models/model";

export interface Output {
  text?: string;
  /** The CLI's own words, if it says that it failed. */
  failure?: string;
  usage?: TokenUsage;
}

export function readClaude(stdout: string): Output {
  // With `verbose` in its settings it prints a list of all events.
  const result = lastOfType(eventsOf(stdout), "result");
  const text = textAt(result, "result");
  const usage = anthropicUsage(at(result, "usage"));
  if (!at(result, "is_error")) return { text, usage };
  return { failure: text ?? JSON.stringify(at(result, "errors") ?? at(result, "subtype")), usage };
}

export function readCodex(stdout: string): Output {
  const events = eventsOf(stdout);
  const message = events.findLast((event) => at(event, "item.type") === "agent_message");
  // It also reports errors that it then gets over, so only the last word counts.
  const end = lastOfType(events, "turn.completed", "turn.failed", "error");
  return {
    text: textAt(message, "item.text"),
    failure: textAt(end, "error.message") ?? textAt(end, "message"),
    usage: usageOf([at(end, "usage")], {
      inputTokens: ["input_tokens"],
      outputTokens: ["output_tokens"],
      cachedTokens: ["cached_input_tokens"],
      cacheWriteTokens: ["cache_write_input_tokens"],
    }),
  };
}

export function readGemini(stdout: string): Output {
  const result = eventsOf(stdout).at(-1);
  return {
    text: textAt(result, "response"),
    failure: textAt(result, "error.message"),
    usage: usageOf(Object.values(at(result, "stats.models") ?? {}), {
      inputTokens: ["tokens.prompt"],
      outputTokens: ["tokens.candidates", "tokens.thoughts"],
      cachedTokens: ["tokens.cached"],
      cacheWriteTokens: [],
    }),
  };
}

export function readCopilot(stdout: string): Output {
  const last = lastOfType(eventsOf(stdout), "assistant.message", "session.error");
  return { text: textAt(last, "data.content"), failure: textAt(last, "data.message") };
}

export function readGrok(stdout: string): Output {
  const result = eventsOf(stdout).at(-1);
  return {
    text: textAt(result, "text"),
    failure: at(result, "type") === "error" ? textAt(result, "message") : undefined,
    usage: anthropicUsage(at(result, "usage")),
  };
}

function anthropicUsage(usage: unknown): TokenUsage | undefined {
  return usageOf([usage], {
    inputTokens: ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"],
    outputTokens: ["output_tokens"],
    cachedTokens: ["cache_read_input_tokens"],
    cacheWriteTokens: ["cache_creation_input_tokens"],
  });
}

/** All zeros mean that nothing was counted, not that the call was free. */
function usageOf(
  reports: unknown[],
  paths: Record<Exclude<keyof TokenUsage, "webSearches" | "costUsd">, string[]>,
): TokenUsage | undefined {
  const sum = (name: keyof typeof paths): number =>
    reports
      .flatMap((report) => paths[name].map((path) => at(report, path)))
      .filter((count): count is number => Number.isSafeInteger(count) && Number(count) > 0)
      .reduce((total, count) => total + count, 0);
  const inputTokens = sum("inputTokens");
  if (inputTokens === 0) return undefined;
  return {
    inputTokens,
    outputTokens: sum("outputTokens"),
    cachedTokens: Math.min(sum("cachedTokens"), inputTokens),
    cacheWriteTokens: sum("cacheWriteTokens"),
  };
}

/** One JSON document or one a line. Notices, such as of an update, may come before either. */
function eventsOf(stdout: string): unknown[] {
  const whole = parseJson(stdout.slice(Math.max(0, stdout.search(/^(\{|\[\{)/m))));
  if (whole !== undefined) return [whole].flat();
  return (stdout.match(/^\{[^\n]*/gm) ?? []).map(parseJson).filter(Boolean);
}

function lastOfType(events: unknown[], ...types: unknown[]): unknown {
  return events.findLast((event) => types.includes(at(event, "type")));
}

function at(value: unknown, path: string): unknown {
  return path.split(".").reduce((inner, key) => (inner as Record<string, unknown> | null)?.[key], value);
}

function textAt(value: unknown, path: string): string | undefined {
  const found = at(value, path);
  return typeof found === "string" ? found : undefined;
}
