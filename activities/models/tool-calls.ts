import { createHash, randomUUID } from "node:crypto";
import type { Stop, ToolCall, ToolSpec } from "../../domain/models/model";
import { readArguments } from "./arguments";

/** A tool call as the provider wrote it. */
export interface RawCall {
  id?: string | null;
  name?: string | null;
  /** `null` if the call was never finished. */
  argumentsJson: string | null;
}

export function toToolCalls(calls: RawCall[], stop: Stop, tools: ToolSpec[]): ToolCall[] {
  // In a turn that was cut short, even a call that looks whole may be half of a plan.
  const mayRun = stop === "end" || stop === "paused";
  const taken = new Set<string>();
  return calls.map((call) => {
    const id = call.id && !taken.has(call.id) ? call.id : makeCallId(randomUUID());
    taken.add(id);
    const name = call.name ?? "";
    if (!mayRun || call.argumentsJson === null) return { id, name, arguments: null };
    const schema = tools.find((tool) => tool.name === name)?.parameters;
    return { id, name, ...readArguments(call.argumentsJson, schema) };
  });
}

/** Nine letters and digits: the only shape that Mistral takes, and one that all others do. */
export function makeCallId(seed: string): string {
  return createHash("sha256").update(seed).digest("hex").slice(0, 9);
}
