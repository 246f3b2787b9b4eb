import { nextMove } from "../../../domain/agent/journal";
import { answer, APIS, startProvider, stream, user } from "../../support/providers/provider";
import { sse, textEvents } from "../../support/providers/streams";

const hello = (api) => stream(sse(textEvents(api)));
const refuse = (message) => answer(400, { error: { message } });

const EFFORTS = {
  anthropic: { output_config: { effort: "low" }, thinking: undefined },
  "openai-responses": { reasoning: { effort: "low" } },
  "chat-completions": { reasoning_effort: "low" },
};
const formatOf = (body) =>
  body.output_config?.format ?? body.text?.format ?? body.response_format?.json_schema;
const object = (properties, rest = {}) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  ...rest,
});
const outputSchema = object({ n: { type: "integer", minimum: 1 } });

describe.each(APIS)("%s", (api) => {
  test("sends the settings, and nothing else with them", async () => {
    const provider = await startProvider(api, hello(api));
    const plain = await provider.bodyOf({ settings: {} });
    const settings = { temperature: 0, topP: 0.5, effort: "low", extraBody: { top_k: 20 } };

    expect(await provider.bodyOf()).toEqual(plain);
    expect(await provider.bodyOf({ settings })).toEqual({
      ...plain,
      temperature: 0,
      top_p: 0.5,
      top_k: 20,
      ...EFFORTS[api],
    });
  });

  test.each([
    { max_tokens: 1e6 },
    { max_completion_tokens: 1e6 },
    { max_output_tokens: 1e6 },
    { n_predict: -1 },
    { n: 8 },
    { extra_body: { max_tokens: 1e6 } },
    { stream: false },
    { messages: [] },
    { input: [] },
  ])("refuses the extraBody %j", async (extraBody) => {
    const provider = await startProvider(api, hello(api));
    expect(await provider.fail({ settings: { extraBody } })).toMatchObject({
      code: "invalid_request",
      message: expect.stringContaining("extraBody may not set"),
      details: { rejected: true },
    });
    expect(provider.requests).toEqual([]);
  });

  test("holds the model to the answer's schema only where that leaves its tools alone", async () => {
    const provider = await startProvider(api, hello(api));
    const sent = async (request) => formatOf(await provider.bodyOf({ outputSchema, ...request }))?.schema;
    const { notice } = nextMove({ text: "One.", toolCalls: [], stop: "end", problem: "It is not JSON." });
    const repair = [user("Hi"), { role: "assistant", text: "One.", toolCalls: [] }, user(notice)];
    const closed = object({ n: { type: "integer" } }, { additionalProperties: false });

    expect(await sent({})).toBeUndefined();
    expect(await sent({ model: "gpt-oss:20b" })).toBeUndefined();
    expect(await sent({ tools: [] })).toEqual(closed);
    expect(await sent({ messages: repair })).toEqual(closed);
    expect(await sent({ model: api === "anthropic" ? "claude-opus-5-5" : "gpt-5.5" })).toEqual(closed);
    expect(await sent({ tools: [], outputSchema: { type: "array" } })).toBeUndefined();
    expect(await sent({ tools: [], outputSchema: { type: "object" } })).toBeUndefined();
  });

  test("goes without a format that is refused, and still tries another schema", async () => {
    const provider = await startProvider(api, [refuse("Not supported"), hello(api)]);
    for (const schema of [outputSchema, outputSchema, object({ name: { type: "string" } })])
      await provider.call({ tools: [], outputSchema: schema });

    expect(provider.requests.map(({ body }) => Boolean(formatOf(body)))).toEqual([true, false, false, true]);
  });
});

test.each([
  [outputSchema, true, true],
  [{ ...outputSchema, required: [] }, false, true],
  [object({ counts: { type: "object", additionalProperties: { type: "number" } } }), false, false],
])("%j is strict for OpenAI: %s, and sent to Anthropic: %s", async (schema, isStrict, isSent) => {
  const [anthropic, ...others] = await Promise.all(
    APIS.map(async (api) =>
      formatOf(await (await startProvider(api, hello(api))).bodyOf({ tools: [], outputSchema: schema })),
    ),
  );
  expect([Boolean(anthropic), ...others.map(({ strict }) => strict)]).toEqual([isSent, isStrict, isStrict]);
});

test("extraBody adds to an object that is already sent", async () => {
  const provider = await startProvider("openai-responses", hello("openai-responses"));
  const settings = { effort: "low", extraBody: { reasoning: { summary: "auto" } } };
  expect((await provider.bodyOf({ settings })).reasoning).toEqual({ effort: "low", summary: "auto" });
});

describe("a model that takes tools only through Responses", () => {
  const refusals = [
    refuse("To use function tools, use /v1/responses or set reasoning_effort to 'none'."),
    refuse("Unsupported value: 'reasoning_effort' does not support 'none' with this model."),
  ];
  const request = { model: "gpt-6.1-sol", webSearch: true };

  test("is asked there from then on", async () => {
    const provider = await startProvider("chat-completions", [...refusals, hello("openai-responses")]);
    expect(await provider.call(request)).toMatchObject({ text: "Hello" });
    await provider.call(request);

    expect(provider.requests.slice(2).map(({ url }) => url)).toEqual(["/v1/responses", "/v1/responses"]);
    expect(provider.requests[2].raw).not.toContain("web_search");
  });

  test("says what to do where the server has no such route", async () => {
    const provider = await startProvider("chat-completions", [...refusals, answer(404, "Not found")]);
    expect((await provider.fail(request)).message).toMatch(/Responses API.*kind "openai"/);
  });
});
