/** A reply while it streams, and the rules that finish it the same way for every provider. */
import type { Json, ModelReply, ModelRequest, Stop, TokenUsage } from "../../domain/models/model";
import { fieldsOf } from "./provider-faults";
import { createThoughtGate, type Split, splitThoughts } from "./thoughts";
import { type RawCall, toToolCalls } from "./tool-calls";
import type { Api, KeptBlocks } from "./transcript";
import { isWrittenCall, WRITTEN_CALL_PROBLEM } from "./written-calls";

export interface Draft {
  /** As the model wrote it, with any thoughts in tags. */
  text: string;
  write: (delta: string | undefined) => void;
  /** Takes the thoughts out of the whole text, and shows what was held back of the rest. */
  settle: (stop: Stop) => Split;
  /** Whether this model's replies begin in thought, with no opening tag. `settle` corrects it. */
  beginsInThought: boolean;
  /** What the provider reported apart from the text. */
  reasoning: string;
  refusal: string;
  providerStop: string | null;
  usage: TokenUsage | null;
  webSearches: number;
  /** The model wrote something, visible or not. */
  hasOutput: boolean;
  /** The provider said that the answer is whole. */
  isComplete: boolean;
}

export interface StreamReader<Event> {
  /** Returns true if no event follows this one. `json` is the event's text, with every digit. */
  read: (event: Event, json: string) => boolean;
  finish: () => Ending;
  /** `[DONE]` alone completes an answer. */
  endsWithDone?: boolean;
}

export interface Ending {
  stop: Stop;
  calls: RawCall[];
  /** What the model wants back in later requests, if the neutral message cannot carry it. */
  keep?: { api: Api; content: unknown };
}

export function createDraft(onText: (delta: string) => void, beginsInThought: boolean): Draft {
  let shown = "";
  const show = (delta: string): void => {
    shown += delta;
    if (delta) onText(delta);
  };
  const pass = createThoughtGate(show, beginsInThought);
  const draft: Draft = {
    text: "",
    write(delta) {
      if (!delta) return;
      draft.text += delta;
      draft.hasOutput = true;
      pass(delta);
    },
    settle(stop) {
      const split = splitThoughts(draft.text, {
        isCut: stop === "truncated",
        mayBeginInThought: beginsInThought,
        hasOwnReasoning: draft.reasoning !== "",
      });
      if (draft.text.trim()) draft.beginsInThought = split.beganInThought;
      if (split.text.startsWith(shown)) show(split.text.slice(shown.length));
      return split;
    },
    beginsInThought,
    reasoning: "",
    refusal: "",
    providerStop: null,
    usage: null,
    webSearches: 0,
    hasOutput: false,
    isComplete: false,
  };
  return draft;
}

export function toReply(
  draft: Draft,
  { calls, keep, ...ending }: Ending,
  { request, modelId }: { request: ModelRequest; modelId: string },
): ModelReply {
  const { refusal, providerStop, webSearches } = draft;
  const usage = draft.usage && webSearches > 0 ? { ...draft.usage, webSearches } : draft.usage;
  const stop = refusal ? "refused" : ending.stop;
  const { text, thoughts } = draft.settle(stop);
  const toolCalls = toToolCalls(calls, stop, request.tools);
  const reply: ModelReply = { text, toolCalls, stop, providerStop, usage };
  const reasoning = [draft.reasoning, ...thoughts].map((each) => each.trim()).filter(Boolean);
  if (reasoning.length > 0) reply.reasoning = reasoning.join("\n\n");
  if (refusal) reply.refusal = refusal;
  if (stop === "end" && calls.length === 0 && isWrittenCall(text, request))
    return { ...reply, stop: "discarded", problem: WRITTEN_CALL_PROBLEM };

  // Kept blocks stand in for the text, except Chat's, and would bring its thoughts back.
  const isKept = keep && (keep.api === "chat" || thoughts.length === 0);
  if (isKept && stop !== "refused" && stop !== "discarded") {
    const blocks = {
      api: keep.api,
      callCount: toolCalls.length,
      isPaused: stop === "paused",
      content: keep.content as Json,
    } satisfies KeptBlocks;
    reply.opaque = { model: modelId, blocks };
  }
  return reply;
}

/** A token count that is safe to add up, whatever the server sent. */
export function tokens(count: unknown): number {
  return Math.round(amount(count) ?? 0);
}

/** OpenRouter's `cost`. With the user's own upstream key that is only its fee, and the rest is apart. */
export function reportedCost(usage: object): Pick<TokenUsage, "costUsd"> {
  const { cost, is_byok, cost_details } = fieldsOf(usage);
  const own = amount(cost);
  const upstream = is_byok === true ? amount(fieldsOf(cost_details).upstream_inference_cost) : 0;
  return own === undefined || upstream === undefined ? {} : { costUsd: own + upstream };
}

function amount(value: unknown): number | undefined {
  return typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : undefined;
}
