/** Chat Completions, as OpenAI and the many servers that imitate it speak it. */
import type OpenAI from "openai";
import type { ModelAdapter, ProviderEndpoint } from "../../domain/model";
import { type Call, createAdapter, type Switch } from "./adapter";
import { type ChatExtras, createChatReader } from "./chat-completions-reader";
import { openOpenAi } from "./sdk-clients";
import { type AssistantTurn, flaggedResult, toTurns, type Turn } from "./transcript";

/** A model's name is only a first guess, since a proxy may call it anything. */
const SWITCHES = {
  // OpenAI refuses `max_tokens` aloud, while some others ignore the newer name and run uncapped.
  newCapName: {
    isOn: (model) => /(^|\/)(gpt-|o)\d/.test(model),
    flipOn: /max_(completion_)?tokens/,
  },
  // Since GPT-5.6, tools are refused unless reasoning is off.
  noReasoning: {
    isOn: (model) => /(^|\/)gpt-(5\.([6-9]|\d\d)|[6-9])/.test(model),
    flipOn: /reasoning_effort/,
  },
  askForUsage: { isOn: () => true, flipOn: /stream_options|include_usage/ },
  // DeepSeek wants reasoning, and Gemini a signature, even on calls that another model made.
  standInReasoning: { isOn: (model) => model.startsWith("deepseek-"), flipOn: /reasoning_content/ },
  standInSignature: {
    isOn: (model) => /^(models\/)?gemini-[3-9]/.test(model),
    flipOn: /thought.signature|extra_content/,
  },
  // Mistral takes only nine-character ids, and no user message straight after a tool's.
  mistralRules: {
    isOn: (model) => /^(mi|magi|mini|code|dev)stral-/.test(model),
    flipOn: /tool call id was|after role 'tool'/i,
  },
} satisfies Record<string, Switch>;

type ChatCall = Call<keyof typeof SWITCHES>;
type ChatMessage = OpenAI.ChatCompletionMessageParam;

/** Google documents this value for calls that Gemini did not write. */
const STAND_IN_SIGNATURE = { google: { thought_signature: "skip_thought_signature_validator" } };
const MISTRAL_ID = /^[a-zA-Z0-9]{9}$/;

export function createChatAdapter(endpoint: ProviderEndpoint): ModelAdapter {
  return createAdapter(endpoint, {
    switches: SWITCHES,
    send: (call, connection) =>
      openOpenAi(endpoint, connection)
        .chat.completions.create(toBody(call), { signal: connection.signal })
        .asResponse(),
    createReader: createChatReader,
  });
}

function toBody({ request, modelId, switches }: ChatCall): OpenAI.ChatCompletionCreateParamsStreaming {
  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: "function" as const,
    function: { name, description, parameters },
  }));
  const legalId = switches.mistralRules ? MISTRAL_ID : undefined;
  const turns = toTurns(request.messages, { api: "chat", modelId, legalId });
  const system: ChatMessage[] = request.system ? [{ role: "system", content: request.system }] : [];
  return {
    model: request.model,
    [switches.newCapName ? "max_completion_tokens" : "max_tokens"]: request.maxOutputTokens,
    stream: true,
    stream_options: switches.askForUsage ? { include_usage: true } : undefined,
    reasoning_effort: switches.noReasoning && tools.length > 0 ? "none" : undefined,
    tools: tools.length > 0 ? tools : undefined,
    messages: [...system, ...turns.flatMap((turn, at) => toMessages(turn, turns[at - 1], switches))],
  };
}

function toMessages(turn: Turn, previous: Turn | undefined, switches: ChatCall["switches"]): ChatMessage[] {
  if (turn.role === "user") {
    const said: ChatMessage = { role: "user", content: turn.text };
    const followsTool = previous?.role === "assistant" && previous.calls.length > 0;
    return followsTool && switches.mistralRules ? [{ role: "assistant", content: "Noted." }, said] : [said];
  }
  const results = turn.calls.map((call): ChatMessage => ({
    role: "tool",
    tool_call_id: call.id,
    content: flaggedResult(call),
  }));
  return [toAssistantMessage(turn, switches), ...results];
}

function toAssistantMessage(
  { text, calls, kept }: AssistantTurn,
  switches: ChatCall["switches"],
): ChatMessage {
  const extras = kept?.content as ChatExtras | undefined;
  // Gemini checks only the first call of a turn.
  const firstCallExtra = extras?.message ?? (switches.standInSignature ? STAND_IN_SIGNATURE : undefined);
  const toolCalls = calls.map(({ id, name, arguments: args }, at) => ({
    id,
    type: "function" as const,
    function: { name, arguments: JSON.stringify(args) },
    extra_content: extras?.calls[at] ?? (at === 0 ? firstCallExtra : undefined),
  }));
  const hasCalls = toolCalls.length > 0;
  const message = {
    role: "assistant" as const,
    content: text || null,
    tool_calls: hasCalls ? toolCalls : undefined,
    reasoning_content: extras?.reasoning || (switches.standInReasoning ? "" : undefined),
    extra_content: extras?.message ?? undefined,
  };
  return message;
}
