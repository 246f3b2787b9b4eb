import { once } from "node:events";
import { inspect } from "node:util";
import { answer, APIS, KEY, startProvider, stream } from "../../support/providers/provider";
import { chunk, DONE, sse, textEvents } from "../../support/providers/streams";

const error = (message, fields = {}) => ({ error: { message, ...fields } });
const PAGE = "<!doctype html><title>Pick a model</title>";
const HTML = { "content-type": "text/html" };

const REFUSALS = [
  ["bad_key", 401, error("invalid x-api-key", { type: "authentication_error" })],
  ["bad_key", 403, error("Forbidden")],
  [
    "bad_key",
    400,
    { code: "Client specified an invalid argument", error: "Incorrect API key provided: xa***z." },
  ],
  ["bad_key", 400, [error("API key not valid. Please pass a valid API key.", { code: 400 })]],
  ["no_credit", 400, error("Your credit balance is too low to access the Anthropic API.")],
  ["no_credit", 402, error("Payment required")],
  ["no_credit", 429, error("Limit", { details: { error_code: "enforced_spend_limit_reached" } })],
  ["no_credit", 429, error("You exceeded your current quota", { code: "insufficient_quota" })],
  [
    "provider_unavailable",
    429,
    [error("You exceeded your current quota, check your billing", { code: 429 })],
  ],
  ["provider_unavailable", 408, ""],
  ["provider_unavailable", 409, error("Conflict")],
  ["provider_unavailable", 502, PAGE],
  ["provider_unavailable", 529, error("Overloaded", { type: "overloaded_error" })],
  ["unknown_model", 404, error("model: m-1", { type: "not_found_error" })],
  ["unknown_model", 404, [error("models/m-1 is not found for API version v1beta")]],
  ["unknown_model", 400, { object: "error", message: "Invalid model: m-1" }],
  ["bad_base_url", 404, "404 page not found"],
  ["bad_base_url", 404, error("Invalid URL (POST /v1/models/responses)")],
  ["bad_base_url", 404, PAGE],
  ["bad_base_url", 403, PAGE],
  ["bad_base_url", 405, { detail: "Method Not Allowed" }],
  ["bad_base_url", 200, { error: "Unexpected endpoint or method. (POST /chat/completions)" }],
  ["context_overflow", 400, error("This model's maximum context length is 8192 tokens.")],
  ["context_overflow", 413, error("Request exceeds the maximum size", { type: "request_too_large" })],
  ["provider_unavailable", 500, error("context deadline exceeded")],
  ["provider_unavailable", 429, error("Input is too long for this minute's quota")],
  ["invalid_request", 500, error("Jinja Exception: System role not supported")],
  ["bad_tool_call", 500, error("Failed to parse tool call arguments as JSON")],
  ["bad_tool_call", 400, error("Failed to call a function.", { code: "tool_use_failed" })],
  ["stale_thinking", 400, error("This `thinking` block is bound to a different conversation.")],
  ["stale_thinking", 400, error("Could not be verified.", { code: "invalid_encrypted_content" })],
  ["invalid_request", 422, { detail: [{ msg: "Field required" }] }],
];

const OVERFLOWS = {
  "llama.cpp": "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it",
  "llama.cpp, while writing": "Context size has been exceeded.",
  "LM Studio": "The number of tokens to keep from the initial prompt is greater than the context length",
  "LM Studio, older": "the model is loaded with context length of only 4096 tokens, which is not enough",
  Ollama: "prompt too long; exceeded max context length by 12 tokens",
  vLLM: "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
  LiteLLM: "litellm.ContextWindowExceededError: litellm.BadRequestError",
  Gemini: "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
  Mistral: "Prompt contains 140000 tokens, too large for model with 131072 maximum context length",
  Bedrock: "Input is too long for requested model.",
  Together: "The input (40000 tokens) is longer than the model's context length (32768 tokens).",
  Kimi: "Your request exceeded model token limit: 262144",
};

describe.each(APIS)("%s", (api) => {
  test.each(Object.entries(OVERFLOWS))(
    "an overflow in the words of %s, however it comes",
    async (_, message) => {
      const bare = JSON.stringify({ code: 500, message, type: "server_error" });
      const ways = [
        answer(400, error(message)),
        answer(500, error(message)),
        answer(400, error("Provider returned error", { metadata: { raw: bare } })),
        stream(sse([error(message)])),
        stream(`event: error\ndata: ${bare}\n\n`),
        stream(`error: ${bare}\n\n${DONE}`),
      ];
      const provider = await startProvider(api, ways);
      while (provider.requests.length < ways.length) {
        expect(await provider.fail()).toMatchObject({
          code: "context_overflow",
          message: expect.stringContaining(message),
          details: { rejected: true },
        });
      }
    },
  );

  test.each(REFUSALS)("%s for a %d with %j", async (code, status, body) => {
    const provider = await startProvider(api, answer(status, body));
    const failure = await provider.fail();

    expect(failure).toMatchObject({ code, details: { rejected: true } });
    expect(failure.message).toContain("acme/m-1");
    expect(provider.requests).toHaveLength(1);
  });

  test.each([
    [{ "retry-after": "7" }, 7000, 7000],
    [{ "retry-after": "7", "retry-after-ms": "1500" }, 1500, 1500],
    [{ "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT" }, 0, 0],
    [{ "retry-after": new Date(Date.now() + 3_600_000).toUTCString() }, 3_000_000, 3_600_000],
  ])("passes on a delay (%#)", async (headers, leastMs, mostMs) => {
    const provider = await startProvider(api, answer(429, error("Slow down"), headers));
    const { retryAfterMs } = (await provider.fail()).details;

    expect(retryAfterMs).toBeGreaterThanOrEqual(leastMs);
    expect(retryAfterMs).toBeLessThanOrEqual(mostMs);
  });

  test.each([
    ["a web page", answer(200, PAGE, HTML), true],
    ["an answer that is not streamed", answer(200, { id: "1" }), false],
  ])("%s means a wrong base URL", async (_, respond, rejected) => {
    const provider = await startProvider(api, respond);
    expect(await provider.fail()).toMatchObject({ code: "bad_base_url", details: { rejected } });
  });

  test("a refused connection cost nothing and is worth a retry", async () => {
    const provider = await startProvider(api, answer(200, ""));
    await once(provider.server.close(), "close");
    expect(await provider.fail()).toMatchObject({
      code: "provider_unavailable",
      details: { rejected: true },
    });
  });

  test.each([
    ["bad_base_url", { baseUrl: "127.0.0.1/v1" }],
    ["bad_key", { apiKey: `${KEY}\n…` }],
  ])("%s for an endpoint that cannot be used", async (code, endpoint) => {
    const provider = await startProvider(api, answer(200, ""), endpoint);
    const failure = await provider.fail();

    expect(failure).toMatchObject({ code, details: { rejected: true } });
    expect(inspect(failure)).not.toContain("5ecret");
  });

  test.each([
    ["an error body", answer(401, error(`Bad ${KEY}, ${encodeURIComponent(KEY)}`, { code: KEY }))],
    ["the place where a message is cut", answer(400, error("x".repeat(578) + KEY))],
    ["an error event", stream(sse([error(KEY)]))],
    ["a broken event", stream(`data: ${KEY}\n\n`)],
  ])("hides a key echoed in %s", async (_, respond) => {
    const provider = await startProvider(api, respond);
    expect(inspect(await provider.fail(), { depth: null })).not.toContain("sk-test");
  });

  test("keeps the provider's words as one short, storable line", async () => {
    const provider = await startProvider(api, answer(400, error(`Odd\0\nfield \ud800${"😀".repeat(9000)}`)));
    const { code, message } = await provider.fail();

    expect(code).toBe("invalid_request");
    expect(message).toContain("Odd field");
    expect(message.length).toBeLessThan(1000);
    expect(message.isWellFormed()).toBe(true);
  });

  test.each([
    ["provider_unavailable", { type: "overloaded_error" }],
    ["no_credit", { code: "insufficient_quota" }],
  ])("%s after some output is not free", async (code, fields) => {
    const events = [...textEvents(api).slice(0, -1), { type: "error", ...error("Sorry", fields) }];
    const provider = await startProvider(api, stream(sse(events)));
    expect(await provider.fail()).toMatchObject({ code, details: { rejected: false } });
  });
});

test.each([
  ["openai-responses", sse([{ type: "error", code: "server_error", message: "Oops" }])],
  ["openai-responses", sse([{ type: "response.failed", response: error("Oops", { code: "server_error" }) }])],
  ["chat-completions", sse([chunk({ content: "Hal" }, "error")]) + DONE],
])("%s: a failure inside a 200 is worth a retry (%#)", async (api, body) => {
  const provider = await startProvider(api, stream(body));
  expect(await provider.fail()).toMatchObject({ code: "provider_unavailable", details: { rejected: false } });
});
