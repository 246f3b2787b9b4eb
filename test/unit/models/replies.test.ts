import { APIS, startProvider, stream, turnOf, user } from "../../support/providers/provider";
import {
  anthropicEvents,
  callEvents,
  chunk,
  messageItem,
  responsesEvents,
  sse,
} from "../../support/providers/streams";
import { expectValidRequest } from "../../support/providers/valid-request";

/** Gets a reply, stores it as JSON, and sends it back. */
async function roundTrip(api, events, nextRequest = {}) {
  const provider = await startProvider(api, stream(sse(events)));
  const reply = JSON.parse(JSON.stringify(await provider.call()));
  const body = await provider.bodyOf({ messages: [user("Hi"), ...turnOf(reply)], ...nextRequest });
  if (reply.stop !== "paused") expectValidRequest(api, body);
  return { reply, body };
}

const argumentsOf = ({ toolCalls }) => toolCalls.map((call) => call.arguments);

describe.each(APIS)("%s", (api) => {
  const callsWith = (jsons, id) => jsons.map((json, at) => ({ id: id ?? `c${at}`, name: "look", json }));

  test("only a JSON object counts as arguments", async () => {
    const tooDeep = `${'{"a":'.repeat(20_000)}1${"}".repeat(20_000)}`;
    const { reply } = await roundTrip(
      api,
      callEvents(api, callsWith(['{"a":1}', "", '{"a":', "[1]", tooDeep])),
    );
    expect(argumentsOf(reply)).toEqual([{ a: 1 }, {}, null, null, null]);
  });

  test("no call of a truncated turn may run", async () => {
    const { reply } = await roundTrip(api, callEvents(api, callsWith(["{}", '{"a']), { isCut: true }));
    expect([reply.stop, argumentsOf(reply)]).toEqual(["truncated", [null, null]]);
  });

  test.each(["", "same"])("parallel calls with the id %j get one each", async (id) => {
    const { reply } = await roundTrip(api, callEvents(api, callsWith(["{}", "{}"], id)));
    expect(new Set(reply.toolCalls.map((call) => call.id).filter(Boolean)).size).toBe(2);
  });

  test.each([
    [{ cost: 0.25, cost_details: { upstream_inference_cost: 0.25 } }, 0.25],
    [{ cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 5 } }, 5.25],
    [{ cost: 0 }, 0],
    [{ cost: -1 }, undefined],
    [{ cost: { total_cost: 1 } }, undefined],
  ])("a usage with %j cost %s", async (usage, costUsd) => {
    const events = {
      anthropic: anthropicEvents({ content: [], usage }),
      "openai-responses": responsesEvents([], { usage }),
      "chat-completions": [{ ...chunk({}, "stop"), usage }],
    };
    expect((await roundTrip(api, events[api])).reply.usage.costUsd).toBe(costUsd);
  });

  test("opaque blocks go to no other model", async () => {
    const { reply, body } = await roundTrip(api, callEvents(api, callsWith(["{}"])), { model: "m-2" });
    expect(reply.opaque.model).toBe("acme/m-1");
    expect(JSON.stringify(body)).not.toMatch(/Hm\.|"enc"/);
  });
});

describe("anthropic", () => {
  const thinking = { type: "thinking", thinking: "Hm.", signature: "sig" };
  const text = { type: "text", text: "Looking." };
  const trip = (message) => roundTrip("anthropic", anthropicEvents(message));

  test("blocks go back unchanged and in order", async () => {
    const toolUse = { type: "tool_use", id: "t1", name: "look", input: { b: 1, a: 2 } };
    const content = [thinking, text, { type: "redacted_thinking", data: "x" }, toolUse];
    const { body } = await trip({ content, stop_reason: "tool_use" });
    expect(JSON.stringify(body.messages[1].content)).toBe(JSON.stringify(content));
  });

  test("blank text and unsigned thinking are left out", async () => {
    const content = [thinking, { type: "text", text: "\n" }, text, { ...thinking, signature: "" }];
    const { body } = await trip({ content, stop_reason: "max_tokens" });
    expect(body.messages[1].content).toEqual([thinking, text]);
  });

  test("a paused turn goes back with nothing after it", async () => {
    const { body } = await trip({ content: [text], stop_reason: "pause_turn" });
    expect(body.messages.at(-1)).toEqual({ role: "assistant", content: [text] });
  });

  test.each([
    ["stop_sequence", "end"],
    ["model_context_window_exceeded", "truncated"],
    ["schema_enforcement_failed", "discarded"],
  ])("%s means %s", async (stop_reason, stop) => {
    expect((await trip({ content: [thinking], stop_reason })).reply.stop).toBe(stop);
  });

  test("input counts the cache, and a null count changes nothing", async () => {
    const usage = {
      input_tokens: 1,
      cache_read_input_tokens: 20,
      cache_creation_input_tokens: 300,
      output_tokens: 9,
    };
    const { reply } = await trip({ content: [text], usage });
    expect(reply.usage).toEqual({
      inputTokens: 321,
      outputTokens: 9,
      cachedTokens: 20,
      cacheWriteTokens: 300,
    });
  });
});

describe("openai-responses", () => {
  const reasoning = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "enc" };
  const message = { ...messageItem("Looking."), phase: "commentary" };
  const call = (id) => ({
    type: "function_call",
    id: `fc_${id}`,
    call_id: id,
    name: "look",
    arguments: '{ "a": 1 }',
  });
  const trip = (output, rest) => roundTrip("openai-responses", responsesEvents(output, rest));

  test.each([{}, { output: undefined }])(
    "items go back whole, without trailing reasoning (%#)",
    async (rest) => {
      const items = [reasoning, message, call("a"), call("b")];
      const { body } = await trip([...items, { ...reasoning, id: "rs_2" }], rest);
      expect(body.input.slice(1, -2)).toEqual(items);
    },
  );

  test.each([
    ["is unfinished", [reasoning, { ...message, status: "incomplete" }], { status: "incomplete" }],
    ["has reasoning that is not encrypted", [{ ...reasoning, encrypted_content: null }, message], {}],
  ])("a turn that %s goes back as plain text", async (_, output, rest) => {
    const { body } = await trip(output, rest);
    expect(body.input.slice(1, -1)).toEqual([{ type: "message", role: "assistant", content: "Looking." }]);
  });

  test.each([
    [999, "end"],
    [1000, "truncated"],
  ])("a completed reply of %d tokens, under a cap of 1000, means %s", async (output_tokens, stop) => {
    expect((await trip([messageItem("It was")], { usage: { output_tokens } })).reply.stop).toBe(stop);
  });

  test("a refusal and a content filter both mean refused", async () => {
    const refused = await trip([{ ...message, content: [{ type: "refusal", refusal: "No." }] }]);
    const filtered = await trip([], {
      status: "incomplete",
      incomplete_details: { reason: "content_filter" },
    });

    expect(refused.reply).toMatchObject({ stop: "refused", refusal: "No.", text: "" });
    expect(filtered.reply.stop).toBe("refused");
  });
});

describe("chat-completions", () => {
  const piece = (fields, name, json) => ({ ...fields, function: { name, arguments: json } });
  const trip = (deltas) =>
    roundTrip("chat-completions", [...deltas.map((delta) => chunk(delta)), chunk({}, "stop")]);

  test("reasoning_content and Gemini's signature go back where they came", async () => {
    const extra_content = { google: { thought_signature: "sig" } };
    const tool_calls = [piece({ id: "", extra_content }, "look", "{}"), piece({ id: "" }, "look", "{}")];
    const { body } = await trip([{ reasoning_content: "H" }, { reasoning_content: "m." }, { tool_calls }]);

    expect(body.messages[2].reasoning_content).toBe("Hm.");
    expect(body.messages[2].tool_calls.map((call) => call.extra_content)).toEqual([extra_content, undefined]);
  });

  test("OpenRouter's reasoning_details go back as whole blocks", async () => {
    const text = { type: "reasoning.text", index: 0 };
    const sealed = ["a", "b"].map((data) => ({ type: "reasoning.encrypted", index: 0, data }));
    const pieces = [
      { ...text, text: "H" },
      { ...text, text: "m." },
      { ...text, signature: "sig" },
      ...sealed,
    ];
    const { body } = await trip([
      ...pieces.map((each) => ({ reasoning_details: [each] })),
      { content: "Hi" },
    ]);

    expect(body.messages[2].reasoning_details).toEqual([
      { ...text, text: "Hm.", signature: "sig" },
      ...sealed,
    ]);
  });

  const [first, second] = [{ index: 0 }, { index: 1 }];
  test.each([
    [
      "share an index",
      [piece({ ...first, id: "a" }, "f", '{"n":1}'), piece({ ...first, id: "b" }, "f", '{"n":2}')],
    ],
    ["have no index or id", [piece({}, "f", '{"n"'), piece({}, "", ":1}"), piece({}, "f", '{"n":2}')]],
    [
      "repeat their name",
      [piece(first, "f", '{"n"'), piece(first, "f", ":1}"), piece(second, "f", '{"n":2}')],
    ],
    ["interleave", [piece(first, "f", '{"n"'), piece(second, "f", '{"n":2}'), piece(first, null, ":1}")]],
    ["carry objects", [piece(first, "f", { n: 1 }), piece(second, "f", { n: 2 })]],
  ])("calls that %s are told apart", async (_, pieces) => {
    const { reply } = await trip(pieces.map((each) => ({ tool_calls: [each] })));
    expect(argumentsOf(reply)).toEqual([{ n: 1 }, { n: 2 }]);
  });
});
