import { createAnthropicAdapter } from "../../../activities/models/anthropic";
import { attemptCall } from "../../../activities/models/attempt";
import { costOf, quoteFor } from "../../../activities/models/prices";
import { answer, startProvider, stream, turnOf, user } from "../../support/providers/provider";
import {
  anthropicEvents,
  messageItem,
  responsesEvents,
  sse,
  textEvents,
} from "../../support/providers/streams";
import { anthropicSearch, SEARCH_BLOCKS, SOURCE } from "../../support/web";

const search = { webSearch: true };
const ANSWER = `Open daily.\n\nSources:\n- Hours: ${SOURCE.url}`;

test("Anthropic: searches are capped and counted, sources are named, and the blocks go back whole", async () => {
  const provider = await startProvider("anthropic", stream(sse(anthropicSearch())));
  const reply = await provider.call(search);

  expect(reply).toMatchObject({ text: ANSWER, toolCalls: [], usage: { webSearches: 1 } });
  expect(provider.requests[0].body.tools[1]).toEqual({
    type: "web_search_20250305",
    name: "web_search",
    max_uses: 3,
  });
  const next = await provider.bodyOf({ messages: [user("Hi"), ...turnOf(reply), user("More")] });
  expect(next.tools).toHaveLength(1);
  expect(next.messages[1].content).toEqual([
    ...SEARCH_BLOCKS,
    { type: "text", text: "Open daily.", citations: [expect.objectContaining(SOURCE), expect.anything()] },
  ]);
});

test.each([
  ["pause_turn", { role: "assistant", content: [SEARCH_BLOCKS[0]] }],
  ["max_tokens", { role: "user", content: [{ type: "text", text: "Hi" }] }],
])("Anthropic: a search that has no result at %s", async (stop_reason, last) => {
  const provider = await startProvider(
    "anthropic",
    stream(sse(anthropicEvents({ content: [SEARCH_BLOCKS[0]], stop_reason }))),
  );
  const messages = [user("Hi"), ...turnOf(await provider.call(search))];
  expect((await provider.bodyOf({ ...search, messages })).messages.at(-1)).toEqual(last);
});

test("OpenAI: searches are capped and counted, sources are named, and the items go back whole", async () => {
  const message = messageItem("Open daily.");
  message.content[0].annotations = [{ type: "url_citation", ...SOURCE }];
  const step = (type) => ({
    type: "web_search_call",
    id: `ws_${type}`,
    status: "completed",
    action: { type },
  });
  const items = [step("search"), step("open_page"), message];
  const provider = await startProvider(
    "openai-responses",
    stream(sse(responsesEvents(items, { pieces: ["Open daily."] }))),
  );
  const reply = await provider.call(search);

  expect(reply).toMatchObject({ text: ANSWER, usage: { webSearches: 1 } });
  expect(provider.requests[0].body).toMatchObject({ max_tool_calls: 3, tools: [{}, { type: "web_search" }] });
  const next = await provider.bodyOf({ messages: [user("Hi"), ...turnOf(reply), user("More")] });
  expect([next.input.slice(1, -1), next.max_tool_calls]).toEqual([items, undefined]);
});

test.each([
  ["anthropic", 400, "Web search is not enabled for this organization."],
  ["anthropic", 403, "Your organization may not use web_search."],
  ["openai-responses", 400, "Tool 'web_search' is not supported with m-1."],
])("%s: after a %i, the model goes without search from then on", async (api, status, message) => {
  const provider = await startProvider(api, [
    answer(status, { error: { message } }),
    stream(sse(textEvents(api))),
  ]);
  expect((await provider.call(search)).text).toBe("Hello");
  await provider.call(search);
  expect(provider.requests.map(({ body }) => body.tools.length)).toEqual([2, 1, 1]);
});

test("a search in a stream that then breaks is charged", async () => {
  const { server } = await startProvider("anthropic", stream(sse(anthropicSearch().slice(0, -2))));
  const baseUrl = `http://127.0.0.1:${server.address().port}`;
  const { bill } = await attemptCall(createAnthropicAdapter({ name: "acme", apiKey: "k", baseUrl }), {
    request: { system: "", tools: [], messages: [user("Hi")], maxOutputTokens: 100, ...search },
    quote: quoteFor("acme/m-1", 10, {}, 3),
    prices: {},
    signal: new AbortController().signal,
    stallTimeoutMs: 20_000,
    onText() {},
  });
  expect(bill).toMatchObject({ outcome: "discarded", chargedUsd: 0.01 });
});

test("searches are priced beside tokens, also where the settings price those", () => {
  const usage = { inputTokens: 1000, outputTokens: 0, cachedTokens: 0, cacheWriteTokens: 0, webSearches: 2 };
  const model = "anthropic/claude-haiku-4-5";
  const prices = { [model]: { input: 3, output: 0 } };
  expect([costOf(model, usage, {}), costOf(model, usage, prices)]).toEqual([0.021, 0.023]);
  expect(quoteFor(model, 1000, prices, 3)).toMatchObject({ inputTokens: 25_000, inputUsd: 0.105 });
});
