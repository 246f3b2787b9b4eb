import type { ToolCall } from "../models/model";

export interface FinishedCall {
  call: ToolCall;
  resultHash: string;
  endedAt: string;
}

const MIN_REPEATS = 3;

/** When an agent last learnt anything, if since then it has only repeated calls and got the same results. */
export function findCircleStart(calls: FinishedCall[]): string | undefined {
  const seen = new Set<string>();
  let lastNew = -1;
  for (const [index, { call, resultHash }] of calls.entries()) {
    const print = JSON.stringify([call.name, call.arguments, resultHash]);
    if (!seen.has(print)) lastNew = index;
    seen.add(print);
  }
  return calls.length - 1 - lastNew >= MIN_REPEATS ? calls[lastNew]?.endedAt : undefined;
}
