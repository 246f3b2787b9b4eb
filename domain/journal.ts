/** What the journal holds, and the move that follows from a model's reply. */
import type { z } from "zod";
import type { Brake } from "./limits";
import { ButlerError } from "./errors";
import type { ModelReply, Opaque, Stop, ToolCall } from "./model";
import { parseStructured } from "./structured";
import { nestsTooDeep } from "./text";

export interface Reply {
  text: string;
  toolCalls: ToolCall[];
  stop: Stop;
  opaque?: Opaque;
  /** Why the provider discarded the reply, or why it is not the answer in the form that was asked for. */
  problem?: string;
  /** The budget that lowered the output cap at which the reply was cut. */
  cutBy?: Brake;
  /** The size of the conversation after this reply, if the provider counted it. */
  contextTokens?: number;
  /** Set if `text` is a summary that replaces the steps before `keepFrom`. */
  compaction?: { keepFrom: number };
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

export function nextMove({ text, toolCalls, stop, problem, cutBy, compaction }: Reply): Move {
  if (compaction) return { kind: "again" };
  if (toolCalls.length > 0) return { kind: "calls", calls: toolCalls };
  if (stop === "paused") return { kind: "again" };
  if (stop === "discarded") {
    return {
      kind: "again",
      notice: `[error] Your last reply was malformed and nothing in it ran. ${problem ?? ""}`.trim(),
    };
  }
  if (problem)
    return {
      kind: "again",
      notice: `[error] Your last reply is not the JSON that was asked for. ${problem} Send it again, whole.`,
    };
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

/** The form that an agent's answer must have, and how often it may be asked for again. */
export interface Expectation {
  schema?: z.ZodType;
  maxRepairs: number;
}

const needsRepair = (reply: Reply): boolean => {
  const move = nextMove(reply);
  return move.kind === "again" && move.notice !== undefined;
};

/** Throws for a reply that must stay out of the journal, where a replay would only find it again. */
export function toJournalled(
  reply: ModelReply & Pick<Reply, "cutBy">,
  earlier: Entry[],
  { schema, maxRepairs }: Expectation,
): Reply {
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
  if (schema && nextMove(journalled).kind === "answer") {
    // Repair would close the brackets of a reply that was cut off, and make half of it look whole.
    journalled.problem =
      stop === "truncated" ? "It was cut off; be briefer." : parseStructured(journalled.text, schema).problem;
  }
  const repairs = earlier
    .slice(-maxRepairs)
    .filter((entry) => entry.kind === "model" && needsRepair(entry.output));
  if (repairs.length < maxRepairs || !needsRepair(journalled) || cutBy) return journalled;
  const gave = `${maxRepairs + 1} times in a row`;
  if (schema && journalled.text.trim() !== "") {
    throw new ButlerError(
      "malformed_answer",
      `The model's answer did not fit its schema ${gave}. ${journalled.problem}`,
    );
  }
  throw new ButlerError(
    "empty_answer",
    `The model gave no usable reply ${gave}. Replay the task, on another model if it happens again.`,
  );
}

export function toSummary({ text, stop }: ModelReply, compaction: Reply["compaction"]): Reply {
  if (text.trim() !== "" && stop !== "refused") return { text, toolCalls: [], stop, compaction };
  throw new ButlerError(
    "empty_answer",
    "The model gave no summary of a conversation that has grown too long. Replay the task, on another model if it happens again.",
  );
}
