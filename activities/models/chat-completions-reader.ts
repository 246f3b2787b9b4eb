import type { Json, Stop, TokenUsage } from "../../domain/model";
import { parseFault, ProviderFailure } from "./provider-faults";
import { type Draft, type Ending, type StreamReader, tokens } from "./reply-draft";
import { parseArguments } from "./tool-calls";

/** What servers really send; the SDK's type describes only OpenAI's. */
export interface Chunk {
  choices?: { delta?: Delta | null; finish_reason?: string | null; error?: unknown }[] | null;
  usage?: Usage | null;
}

interface Delta {
  content?: string | { type: string; text?: string }[] | null;
  refusal?: string | null;
  reasoning_content?: string | null;
  extra_content?: Json;
  tool_calls?: CallDelta[] | null;
}

interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: Json } | null;
  extra_content?: Json;
}

interface Usage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
}

interface OpenCall {
  index: number | null;
  id: string;
  name: string;
  argumentsJson: string;
  extra: Json;
}

/** DeepSeek's `reasoning_content`, and Gemini's `extra_content` on the message and on each call. */
export type ChatExtras = { reasoning: string; message: Json; calls: Json[] };

const FAILED = /^(error|insufficient_system_resource)$/;

export function createChatReader(draft: Draft): StreamReader<Chunk> {
  const calls: OpenCall[] = [];
  let reasoning = "";
  let messageExtra: Json = null;

  function readDelta(delta: Delta): void {
    const { content } = delta;
    if (Array.isArray(content)) content.forEach((part) => part.type === "text" && draft.write(part.text));
    else draft.write(content ?? "");
    draft.refusal += delta.refusal ?? "";
    reasoning += delta.reasoning_content ?? "";
    messageExtra = delta.extra_content ?? messageExtra;
    for (const call of delta.tool_calls ?? []) extendCalls(calls, call);
  }

  function read({ choices, usage }: Chunk): boolean {
    const choice = choices?.[0];
    const hasOutput = Object.entries(choice?.delta ?? {}).some(([key, value]) => key !== "role" && value);
    if (choice?.delta) readDelta(choice.delta);
    if (usage) draft.usage = toUsage(usage);
    if (choice?.error) throw new ProviderFailure(parseFault(choice));
    draft.providerStop = choice?.finish_reason || draft.providerStop;
    // Some servers count in every chunk, so only usage that comes alone, after output, is an end.
    const isClosingUsage = Boolean(usage) && !choice && draft.hasOutput;
    draft.hasOutput ||= hasOutput;
    draft.isComplete = draft.providerStop !== null || isClosingUsage;
    return false;
  }

  function finish(): Ending {
    const word = draft.providerStop ?? "";
    if (FAILED.test(word))
      throw new ProviderFailure({ words: `the answer ended with "${word}"`, code: word });
    const content: ChatExtras = { reasoning, message: messageExtra, calls: calls.map(({ extra }) => extra) };
    const hasExtras = reasoning || messageExtra || content.calls.some(Boolean);
    return { stop: toStop(word), calls, keep: hasExtras ? { api: "chat", content } : undefined };
  }

  return { read, finish, endsWithDone: true };
}

function extendCalls(calls: OpenCall[], delta: CallDelta): void {
  const args = delta.function?.arguments ?? "";
  const piece: OpenCall = {
    index: delta.index ?? null,
    id: delta.id ?? "",
    name: delta.function?.name ?? "",
    argumentsJson: typeof args === "string" ? args : JSON.stringify(args),
    extra: delta.extra_content ?? null,
  };
  const atIndex = calls.filter(({ index }) => piece.index === null || index === piece.index);
  const call = atIndex.findLast(({ id }) => id && id === piece.id) ?? atIndex.at(-1);
  if (!call || startsAnother(call, piece)) {
    calls.push(piece);
    return;
  }
  call.id ||= piece.id;
  call.name ||= piece.name;
  call.argumentsJson += piece.argumentsJson;
  call.extra ??= piece.extra;
}

/** Some servers give parallel calls one index or none, while others repeat the name in every piece. */
function startsAnother(call: OpenCall, piece: OpenCall): boolean {
  if (!call.name || !piece.name) return false;
  if (piece.name !== call.name || (piece.id && call.id && piece.id !== call.id)) return true;
  const opensObject = piece.argumentsJson.startsWith("{");
  return opensObject && call.argumentsJson.trim() !== "" && parseArguments(call.argumentsJson) !== null;
}

function toStop(word: string): Stop {
  if (/length|max_tokens/i.test(word)) return "truncated";
  if (/malformed_function_call/i.test(word)) return "discarded";
  return /content_filter|refusal/i.test(word) ? "refused" : "end";
}

function toUsage(usage: Usage): TokenUsage {
  const inputTokens = tokens(usage.prompt_tokens);
  return {
    inputTokens,
    // xAI and Gemini count reasoning only in the total.
    outputTokens: Math.max(tokens(usage.completion_tokens), tokens(usage.total_tokens) - inputTokens),
    cachedTokens: tokens(usage.prompt_tokens_details?.cached_tokens),
    cacheWriteTokens: tokens(usage.prompt_tokens_details?.cache_write_tokens),
  };
}
