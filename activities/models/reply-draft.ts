/** A reply while it streams, and the rules that finish it the same way for every provider. */
import type { Json, ModelReply, Stop, TokenUsage } from "../../domain/model";
import { type RawCall, toToolCalls } from "./tool-calls";
import type { Api, KeptBlocks } from "./transcript";

export interface Draft {
  readonly text: string;
  write: (delta: string | undefined) => void;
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
  /** Returns true if no event follows this one. */
  read: (event: Event) => boolean;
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

export function createDraft(onText: (delta: string) => void): Draft {
  const draft = {
    text: "",
    write(delta: string | undefined): void {
      if (!delta) return;
      draft.text += delta;
      draft.hasOutput = true;
      onText(delta);
    },
    refusal: "",
    providerStop: null,
    usage: null,
    webSearches: 0,
    hasOutput: false,
    isComplete: false,
  };
  return draft;
}

export function toReply(draft: Draft, ending: Ending, modelId: string): ModelReply {
  const { text, refusal, providerStop, webSearches } = draft;
  const usage = draft.usage && webSearches > 0 ? { ...draft.usage, webSearches } : draft.usage;
  const stop = refusal ? "refused" : ending.stop;
  const toolCalls = toToolCalls(ending.calls, stop);
  const reply: ModelReply = { text, toolCalls, stop, providerStop, usage };
  if (refusal) reply.refusal = refusal;
  if (ending.keep && stop !== "refused" && stop !== "discarded") {
    const blocks = {
      api: ending.keep.api,
      callCount: toolCalls.length,
      isPaused: stop === "paused",
      content: ending.keep.content as Json,
    } satisfies KeptBlocks;
    reply.opaque = { model: modelId, blocks };
  }
  return reply;
}

/** A token count that is safe to add up, whatever the server sent. */
export function tokens(count: unknown): number {
  return typeof count === "number" && Number.isFinite(count) && count > 0 ? Math.round(count) : 0;
}
