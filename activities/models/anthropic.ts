/** Anthropic's Messages API. */
import type Anthropic from "@anthropic-ai/sdk";
import type { ModelAdapter, ProviderEndpoint } from "../../domain/model";
import { type Call, createAdapter, type Switch } from "./adapter";
import { createAnthropicReader } from "./anthropic-reader";
import { openAnthropic } from "./sdk-clients";
import { type AnsweredCall, type AssistantTurn, toTurns, type Turn } from "./transcript";
import { MAX_SEARCHES, SEARCH_SWITCH } from "./web-search";

const SWITCHES = {
  webSearch: SEARCH_SWITCH,
  // Before 4.6 a model thinks only with a budget, which newer ones refuse; those go without.
  thinking: {
    isOn: (model) => !/claude-(3|[a-z]+-4(-[0-5])?($|-\d{8}))/.test(model),
    flipOn: /adaptive|thinking/i,
  },
  // Some compatible servers know no top-level `cache_control`.
  caching: { isOn: () => true, flipOn: /cache_control/ },
} satisfies Record<string, Switch>;

export function createAnthropicAdapter(endpoint: ProviderEndpoint): ModelAdapter {
  return createAdapter(endpoint, {
    switches: SWITCHES,
    send: (call, connection) =>
      openAnthropic(endpoint, connection)
        .messages.create(toBody(call), { signal: connection.signal })
        .asResponse(),
    createReader: createAnthropicReader,
  });
}

function toBody(call: Call<keyof typeof SWITCHES>): Anthropic.MessageCreateParamsStreaming {
  const { request, modelId, switches } = call;
  const tools: Anthropic.ToolUnion[] = request.tools.map(({ name, description, parameters }) => ({
    name,
    description,
    input_schema: { ...parameters, type: "object" as const },
  }));
  if (request.webSearch && switches.webSearch)
    tools.push({ type: "web_search_20250305", name: "web_search", max_uses: MAX_SEARCHES });
  return {
    model: request.model,
    max_tokens: request.maxOutputTokens,
    stream: true,
    thinking: switches.thinking ? { type: "adaptive" } : undefined,
    cache_control: switches.caching ? { type: "ephemeral" } : undefined,
    system: request.system.trim() ? request.system : undefined,
    tools: tools.length > 0 ? tools : undefined,
    messages: toTurns(request.messages, { api: "anthropic", modelId }).flatMap(toMessages),
  };
}

function toMessages(turn: Turn): Anthropic.MessageParam[] {
  if (turn.role === "user") return [{ role: "user", content: [{ type: "text", text: turn.text }] }];

  const said: Anthropic.MessageParam = { role: "assistant", content: toBlocks(turn) };
  return turn.calls.length > 0 ? [said, { role: "user", content: turn.calls.map(toResult) }] : [said];
}

function toBlocks({ text, calls, kept }: AssistantTurn): Anthropic.ContentBlockParam[] {
  const toolUses = calls.map(toToolUse);
  if (!kept) return text ? [{ type: "text", text }, ...toolUses] : toolUses;

  const blocks = kept.content as unknown as Anthropic.ContentBlockParam[];
  return blocks.map((block) => (block.type === "tool_use" ? { ...block, ...toolUses.shift() } : block));
}

function toToolUse({ id, name, arguments: input }: AnsweredCall): Anthropic.ToolUseBlockParam {
  return { type: "tool_use", id, name, input };
}

function toResult({ id, result, isError }: AnsweredCall): Anthropic.ToolResultBlockParam {
  return { type: "tool_result", tool_use_id: id, content: result, is_error: isError };
}
