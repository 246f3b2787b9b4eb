import { createHash, randomUUID } from "node:crypto";
import type { JsonObject, Stop, ToolCall } from "../../domain/model";
import { parseJson } from "./provider-faults";

/** A tool call as the provider wrote it. */
export interface RawCall {
  id?: string | null;
  name?: string | null;
  /** `null` if the call was never finished. */
  argumentsJson: string | null;
}

/** Far deeper nesting parses, but then overflows the stack of whatever stores or sends it. */
const MAX_ARGUMENTS_DEPTH = 64;

export function toToolCalls(calls: RawCall[], stop: Stop): ToolCall[] {
  // In a turn that was cut short, even a call that looks whole may be half of a plan.
  const mayRun = stop === "end" || stop === "paused";
  const taken = new Set<string>();
  return calls.map((call) => {
    const id = call.id && !taken.has(call.id) ? call.id : makeCallId(randomUUID());
    taken.add(id);
    const args = mayRun && call.argumentsJson !== null ? parseArguments(call.argumentsJson) : null;
    return { id, name: call.name ?? "", arguments: args };
  });
}

export function parseArguments(json: string): JsonObject | null {
  if (json.trim() === "") return {};
  const value = parseJson(json);
  const isObject = typeof value === "object" && value !== null && !Array.isArray(value);
  return isObject && fitsDepth(value, MAX_ARGUMENTS_DEPTH) ? (value as JsonObject) : null;
}

/** Nine letters and digits: the only shape that Mistral takes, and one that all others do. */
export function makeCallId(seed: string): string {
  return createHash("sha256").update(seed).digest("hex").slice(0, 9);
}

function fitsDepth(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.values(value).every((child) => fitsDepth(child, depth - 1));
}
