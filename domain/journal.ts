/** What the journal holds, and the move that follows from a model's reply. */
import type { Brake } from "./limits";
import { ButlerError } from "./errors";
import type { ModelReply, Opaque, Stop, ToolCall } from "./model";
import { nestsTooDeep } from "./text";

export interface Reply {
  text: string;
  toolCalls: ToolCall[];
  stop: Stop;
  opaque?: Opaque;
  /** Why the provider discarded the reply. */
  problem?: string;
  /** The budget that lowered the output cap at which the reply was cut. */
  cutBy?: Brake;
  /** The size of the conversation after this reply, if the provider counted it. */
  contextTokens?: number;
}

export interface ToolResult {
  text: string;
  isError: boolean;
}

/** A model step's `input` is what was said to the agent just before it. */
export type Entry = { step: number; withoutOpaque: boolean } & (
  | { kind: "model"; input: string[]; output: Reply }
  | { kind: "tool"; input: ToolCall; output: ToolResult }
  | { kind: "mail"; input: null; output: ToolResult }
  | { kind: "stop"; input: null; output: { brake: Brake } }
);

export type Move =
  | { kind: "calls"; calls: ToolCall[] }
  | { kind: "answer"; text: string }
  | { kind: "again"; notice?: string };

export function nextMove({ text, toolCalls, stop, problem, cutBy }: Reply): Move {
  if (toolCalls.length > 0) return { kind: "calls", calls: toolCalls };
  if (stop === "paused") return { kind: "again" };
  if (stop === "discarded") {
    return {
      kind: "again",
      notice: `[error] Your last reply was malformed and nothing in it ran. ${problem ?? ""}`.trim(),
    };
  }
  if (text.trim() === "") {
    const what = stop === "truncated" ? "reached the output limit before any text" : "was empty";
    return { kind: "again", notice: `[error] Your last reply ${what}. Write your answer now.` };
  }
  if (stop !== "truncated") return { kind: "answer", text };
  return {
    kind: "answer",
    text: `${text}\n\n[Cut off ${cutBy ? `by the ${cutBy} budget` : "at the output limit"}.]`,
  };
}

const MAX_REPAIRS = 2;

const needsRepair = (reply: Reply): boolean => {
  const move = nextMove(reply);
  return move.kind === "again" && move.notice !== undefined;
};

/** Throws for a reply that must stay out of the journal, where a replay would only find it again. */
export function toJournalled(reply: ModelReply & Pick<Reply, "problem" | "cutBy">, earlier: Entry[]): Reply {
  const { stop, usage, problem, cutBy } = reply;
  if (stop === "refused" && !reply.refusal?.trim()) {
    throw new ButlerError(
      "model_refused",
      "The model declined this request. Reword it, or replay the task on another model.",
    );
  }
  const usable = stop !== "refused" && stop !== "discarded";
  const tooDeep = reply.toolCalls.some((call) => nestsTooDeep(call.arguments));
  const journalled: Reply = {
    text: usable ? reply.text : (reply.refusal ?? ""),
    toolCalls: usable ? reply.toolCalls.map((call) => (tooDeep ? { ...call, arguments: null } : call)) : [],
    stop,
    opaque: usable && !tooDeep ? reply.opaque : undefined,
    problem,
    cutBy,
    contextTokens: usage ? usage.inputTokens + usage.outputTokens : undefined,
  };
  const repairs = earlier
    .slice(-MAX_REPAIRS)
    .filter((entry) => entry.kind === "model" && needsRepair(entry.output));
  if (repairs.length === MAX_REPAIRS && needsRepair(journalled) && !cutBy) {
    throw new ButlerError(
      "empty_answer",
      `The model gave no usable reply ${MAX_REPAIRS + 1} times in a row. Replay the task, on another model if it happens again.`,
    );
  }
  return journalled;
}
