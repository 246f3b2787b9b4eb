import {
  answer,
  APIS,
  KEY,
  startProvider,
  stream,
  TOOL,
  turnOf,
  user,
} from "../../support/providers/provider";
import { sse, textEvents } from "../../support/providers/streams";

const hello = (api) => stream(sse(textEvents(api)));
const refuse = (message) => answer(400, { error: { message } });
const { name, description, parameters } = TOOL;
const foreignTurn = turnOf({ text: "", toolCalls: [{ id: "toolu_01", name, arguments: {} }] });

test.each([
  [
    "anthropic",
    "/v1/messages",
    {
      max_tokens: 1000,
      thinking: { type: "adaptive" },
      cache_control: { type: "ephemeral" },
      system: "Be brief.",
      tools: [{ name, description, input_schema: parameters }],
      messages: [{ role: "user", content: [{ type: "text", text: "Hi" }] }],
    },
  ],
  [
    "openai-responses",
    "/v1/responses",
    {
      max_output_tokens: 1000,
      store: false,
      include: ["reasoning.encrypted_content"],
      instructions: "Be brief.",
      tools: [{ type: "function", ...TOOL, strict: false }],
      input: [{ type: "message", role: "user", content: "Hi" }],
    },
  ],
  [
    "chat-completions",
    "/v1/chat/completions",
    {
      max_tokens: 1000,
      stream_options: { include_usage: true },
      tools: [{ type: "function", function: TOOL }],
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "Hi" },
      ],
    },
  ],
])("%s sends exactly this request", async (api, url, body) => {
  const provider = await startProvider(api, hello(api));
  expect(await provider.bodyOf()).toEqual({ model: "m-1", stream: true, ...body });
  expect(provider.requests[0].url).toBe(url);
});

describe.each(APIS)("%s", (api) => {
  afterEach(() => jest.restoreAllMocks());

  test.each([
    [KEY, `Bearer ${KEY}`],
    [undefined, undefined],
  ])("with the key %s takes nothing from the environment", async (apiKey, authorization) => {
    const other = await startProvider(api, hello(api));
    const env = {};
    for (const prefix of ["ANTHROPIC", "OPENAI"]) {
      for (const suffix of ["API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "PROFILE"]) {
        env[`${prefix}_${suffix}`] = "ambient";
      }
      env[`${prefix}_CUSTOM_HEADERS`] = "authorization: ambient\nx-team: ambient";
      env[`${prefix}_BASE_URL`] = `http://127.0.0.1:${other.server.address().port}`;
    }
    jest.replaceProperty(process, "env", env);
    const provider = await startProvider(api, hello(api), { apiKey });
    await provider.call();

    expect(provider.requests[0].headers.authorization).toBe(authorization);
    expect(JSON.stringify(provider.requests[0].headers)).not.toContain("ambient");
    expect(other.requests).toEqual([]);
  });

  test("mends lone surrogates and passes all other text", async () => {
    const provider = await startProvider(api, hello(api));
    await provider.call({ system: "a\udc00", messages: [user("京都\0😀\ud83d")] });

    expect(provider.requests[0].raw).toContain('"a\ufffd"');
    expect(provider.requests[0].raw).toContain('"京都\\u0000😀\ufffd"');
  });

  test("leaves out an empty tool list", async () => {
    const provider = await startProvider(api, hello(api));
    expect(await provider.bodyOf({ tools: [] })).not.toHaveProperty("tools");
  });
});

test.each([
  ["anthropic", "claude-opus-5-5", "thinking", { type: "adaptive" }],
  ["anthropic", "claude-sonnet-4-6", "thinking", { type: "adaptive" }],
  ["anthropic", "claude-haiku-4-5-20251001", "thinking", undefined],
  ["chat-completions", "gpt-5.5", "max_completion_tokens", 1000],
  ["chat-completions", "gpt-5.5", "reasoning_effort", undefined],
  ["chat-completions", "gpt-5.6", "reasoning_effort", "none"],
  ["chat-completions", "openai/gpt-6-luna", "reasoning_effort", "none"],
  ["chat-completions", "openai/gpt-6.1-sol", "reasoning_effort", undefined],
  ["chat-completions", "gpt-oss:20b", "max_tokens", 1000],
])("%s sends %s a %s of %j", async (api, model, field, value) => {
  const provider = await startProvider(api, hello(api));
  expect((await provider.bodyOf({ model }))[field]).toEqual(value);
});

test.each([
  ["anthropic", "adaptive thinking is not supported on this model", /"thinking"/, false],
  ["anthropic", "cache_control: Extra inputs are not permitted", /cache_control/, false],
  ["openai-responses", "Encrypted content is not supported with this model.", /"include"/, false],
  ["chat-completions", "'max_tokens' is not supported with this model.", /max_completion_tokens/, true],
  ["chat-completions", "To use function tools, set reasoning_effort to 'none'.", /"none"/, true],
  ["chat-completions", "Unknown field: stream_options", /stream_options/, false],
  ["chat-completions", "Missing `reasoning_content` field", /"reasoning_content":""/, true],
  ["chat-completions", "Function call is missing a thought_signature", /skip_thought_signature/, true],
  ["chat-completions", "Tool call id was toolu_01 but must be a-z", /"id":"[a-z0-9]{9}".*Noted/, true],
])("%s adapts to %j, and remembers", async (api, words, part, isWanted) => {
  const provider = await startProvider(api, [refuse(words), hello(api)]);
  const request = { messages: [user("Hi"), ...foreignTurn, user("And?")] };
  await provider.call(request);
  await provider.call(request);

  expect(provider.requests.map(({ raw }) => part.test(raw))).toEqual([!isWanted, isWanted, isWanted]);
});

test("a change that does not help is tried once and forgotten", async () => {
  const refusal = refuse("max_tokens is not supported");
  const provider = await startProvider("chat-completions", [refusal, refusal, hello("chat-completions")]);

  expect(await provider.fail()).toMatchObject({ code: "invalid_request" });
  expect(await provider.bodyOf()).toHaveProperty("max_tokens");
});
