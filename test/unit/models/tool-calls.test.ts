import { isWrittenCall } from "../../../activities/models/written-calls";
import { APIS, startProvider, stream, TOOL, turnOf, user } from "../../support/providers/provider";
import { callEvents, chunk, sse, textEvents } from "../../support/providers/streams";

const CALL = '{"name": "look", "arguments": {"at": "sky"}}';
const fenced = (text, language = "json") => `\`\`\`${language}\n${text}\n\`\`\``;
const ID = "1234567890123456789";

test.each([
  CALL,
  `[${CALL}, ${CALL}]`,
  `${CALL}\n${CALL}`,
  fenced(CALL),
  `Let me look.\n${fenced(CALL)}`,
  '{"type": "function", "name": "look", "parameters": {}}',
  `{"tool_calls": [{"id": "1", "type": "function", "function": ${CALL}}]}`,
  `<tool_call>\n${CALL}\n</tool_call>`,
  `<tool_call>{"name": "unknown", "arguments": {`,
  `One moment. <tool_call>${CALL}</tool_call>`,
  `I'll check:\n<tool_call>${CALL}</tool_call>`,
  fenced(`<tool_call>${CALL}</tool_call>`, "xml"),
  "<tool_call>\n<function=look>\n<parameter=at>sky</parameter>\n</function>\n</tool_call>",
  "<tool_call>look\n<arg_key>at</arg_key><arg_value>sky</arg_value></tool_call>",
  `[TOOL_CALLS][${CALL}]`,
  '[TOOL_CALLS]look[ARGS]{"at": "sky"}',
  `<|python_tag|>${CALL}`,
  "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>look<｜tool▁sep｜>{}",
  '[look(at="sky")]',
])("%j is a call written as text", (text) => {
  expect(isWrittenCall(text, { tools: [TOOL] })).toBe(true);
  expect(isWrittenCall(text, { tools: [] })).toBe(false);
});

test.each([
  `A call looks like this:\n${fenced(CALL)}`,
  `For example:\n<tool_call>${CALL}</tool_call>`,
  `The page holds this text: <tool_call>${CALL}</tool_call>`,
  `Qwen writes <tool_call>${CALL}</tool_call> and the server reads it.`,
  `Write \`<tool_call>${CALL}</tool_call>\``,
  `> <tool_call>${CALL}</tool_call>`,
  `${fenced(CALL)}\nThat is how the tool is called.`,
  `${CALL} is what the log holds.`,
  "<tool_call> is the tag that Qwen uses.",
  '{"name": "Ada", "arguments": ["look"]}',
  '{"name": "look", "description": "Looks.", "parameters": {}}',
  '{"name": "look"}',
  JSON.stringify({ quote: `<tool_call>${CALL}</tool_call>` }),
  'print(end="")',
  "[]",
])("%j is an answer", (text) => {
  expect(isWrittenCall(text, { tools: [TOOL] })).toBe(false);
});

describe.each(APIS)("%s", (api) => {
  test("a written call is sent back, unless JSON is the answer that was asked for", async () => {
    const provider = await startProvider(api, stream(sse(textEvents(api, ["<think>Hm.</think>", CALL]))));

    expect(await provider.call()).toMatchObject({
      stop: "discarded",
      toolCalls: [],
      problem: expect.stringContaining("written as text"),
    });
    expect(await provider.call({ outputSchema: { type: "object" } })).toMatchObject({
      stop: "end",
      text: CALL,
    });
  });

  const properties = {
    text: { type: "string" },
    count: { type: "integer" },
    isOn: { type: "boolean" },
    either: { type: ["string", "array", "null"] },
    rows: { type: "array", items: { $ref: "#/$defs/row" } },
  };
  const $defs = { row: { type: "object", properties: { n: { type: "number" } }, required: ["n"] } };
  const tools = [{ ...TOOL, parameters: { type: "object", properties, $defs } }];
  async function callWith(jsons) {
    const calls = jsons.map((json, at) => ({ id: `c${at}`, name: "look", json }));
    const provider = await startProvider(api, stream(sse(callEvents(api, calls))));
    const reply = await provider.call({ tools });
    await provider.call({ tools, messages: [user("Hi"), ...turnOf(reply)] });
    return { calls: reply.toolCalls, sentBack: provider.requests[1].raw };
  }

  test("arguments are decoded where the schema leaves no doubt, and only there", async () => {
    const doubtful = {
      text: "[1]",
      either: "[1]",
      other: "[1]",
      count: "many",
      isOn: "1",
      rows: [{ n: null }],
    };
    const cases = [
      ["null", {}],
      [JSON.stringify('{"count":1}'), { count: 1 }],
      ['{"count":"3","isOn":"false"}', { count: 3, isOn: false }],
      [JSON.stringify({ rows: JSON.stringify([{ n: "1.5" }, '{"n":2}']) }), { rows: [{ n: 1.5 }, { n: 2 }] }],
      ['{"text":null,"either":null}', { either: null }],
      ['{"count":6.022e23}', { count: 6.022e23 }],
      [JSON.stringify(doubtful), doubtful],
      ['"words"', null],
    ];
    const { calls } = await callWith(cases.map(([json]) => json));
    expect(calls.map((call) => call.arguments)).toEqual(cases.map(([, args]) => args));
  });

  test("a long number keeps its digits or is refused, and never goes back rounded", async () => {
    const { calls, sentBack } = await callWith([
      `{"text":${ID}}`,
      `{"count":"${ID}"}`,
      `{"count":${ID}}`,
      `{"other":[${ID}]}`,
      `{"rows":"[{\\"n\\":${ID}}]"}`,
      JSON.stringify(`{"count":${ID}}`),
    ]);

    expect(calls.slice(0, 2).map((call) => call.arguments)).toEqual([{ text: ID }, { count: ID }]);
    for (const call of calls.slice(2))
      expect(call).toMatchObject({ arguments: null, problem: expect.stringContaining(ID) });
    expect(sentBack).not.toContain(String(Number(ID)));
  });
});

test.each([
  [
    "chat-completions",
    [chunk({ tool_calls: [{ function: { name: "look", arguments: { id: 777 } } }] }, "stop")],
  ],
  [
    "anthropic",
    [
      {
        type: "content_block_start",
        index: 0,
        content_block: { type: "tool_use", name: "look", input: { id: 777 } },
      },
      { type: "content_block_stop", index: 0 },
      { type: "message_stop" },
    ],
  ],
])("%s: arguments that come as an object keep their digits too", async (api, events) => {
  const provider = await startProvider(api, stream(sse(events).replace("777", ID)));
  const tools = [{ ...TOOL, parameters: { properties: { id: { type: "string" } } } }];
  expect((await provider.call({ tools })).toolCalls[0].arguments).toEqual({ id: ID });
});

test("anthropic is told in words of an argument whose name it refuses", async () => {
  const provider = await startProvider("anthropic", stream(sse(textEvents("anthropic"))));
  const properties = { path: { type: "string" }, $filter: { type: "string" } };
  const { tools } = await provider.bodyOf({
    tools: [{ ...TOOL, parameters: { properties, required: ["$filter"] } }],
  });

  expect(JSON.stringify(tools[0].input_schema)).not.toContain("$filter");
  expect(tools[0].description).toContain('$filter (required): {"type":"string"}');
});
