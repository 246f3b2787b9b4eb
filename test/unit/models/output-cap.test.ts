import { answer, APIS, startProvider, stream, user } from "../../support/providers/provider";
import { sse, textEvents } from "../../support/providers/streams";

const capOf = (body) => body.max_tokens ?? body.max_output_tokens ?? body.max_completion_tokens;
const LENGTH = "This model's maximum context length is 16384 tokens.";

/** How each server words it when a prompt and a cap together pass its window of 16,384. */
const WINDOWS = {
  vLLM: (prompt, cap) =>
    `${LENGTH} However, you requested ${prompt + cap} tokens (${prompt} in the messages, ${cap} in the completion). Please reduce the length of the messages or completion.`,
  "vLLM, naming the field": (prompt, cap) =>
    `'max_tokens' or 'max_completion_tokens' is too large: ${cap}. This model's maximum context length is 16384 tokens and your request has ${prompt} input tokens (${cap} > 16384 - ${prompt}).`,
  "vLLM, which stopped counting": (_, cap) =>
    `${LENGTH} However, you requested ${cap} output tokens and your prompt contains at least ${Math.max(16385 - cap, 1)} input tokens, for a total of at least 16385 tokens.`,
  "a server that miscounts": (_, cap) =>
    `${LENGTH} (${Math.max(16385 - cap, 1)} in the messages, ${cap} in the completion)`,
  OpenRouter: (prompt, cap) =>
    `This endpoint's maximum context length is 16384 tokens. However, you requested about ${prompt + cap} tokens (${prompt - 9} of text input, 9 of tool input, ${cap} in the output).`,
  Anthropic: (prompt, cap) =>
    `input length and \`max_tokens\` exceed context limit: ${prompt} + ${cap} > 16384`,
  TGI: (prompt, cap) =>
    `Input validation error: \`inputs\` tokens + \`max_new_tokens\` must be <= 16384. Given: ${prompt} \`inputs\` tokens and ${cap} \`max_new_tokens\``,
  Groq: () => "Please reduce the length of the messages or completion.",
};

async function startServer(api, refusalOf, status = 400) {
  const provider = await startProvider(api, (response) => {
    const message = refusalOf(capOf(provider.requests.at(-1).body));
    return (message ? answer(status, { error: { message } }) : stream(sse(textEvents(api))))(response);
  });
  return { ...provider, caps: () => provider.requests.map(({ body }) => capOf(body)) };
}

describe.each(APIS)("%s", (api) => {
  const request = (promptTokens) => ({
    maxOutputTokens: 32_000,
    messages: [user("four".repeat(promptTokens))],
  });

  describe.each(Object.entries(WINDOWS))("a window as %s words it", (name, words) => {
    const start = (prompt) => startServer(api, (cap) => prompt + cap > 16_384 && words(prompt, cap));

    test.each([1000, 14_000])("has room for an answer to %d tokens", async (prompt) => {
      const server = await start(prompt);
      expect(await server.call(request(prompt))).toMatchObject({ text: "Hello" });
      const { length } = server.requests;
      expect(length).toBeLessThanOrEqual(4);

      await server.call(request(prompt));
      if (name !== "Groq") expect(server.requests).toHaveLength(length + 1);
    });

    test.each([16_300, 20_000])("overflows at %d tokens", async (prompt) => {
      const server = await start(prompt);
      expect(await server.fail(request(prompt))).toMatchObject({ code: "context_overflow" });
      expect(server.requests.length).toBeLessThanOrEqual(5);
    });
  });

  test.each([
    "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model",
    "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for claude-3-5-haiku-20241022",
    "max_tokens is too large: 32000. This model supports at most 8,192 completion tokens, whereas you provided 32000.",
    "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
    "it has a maxOutputTokens value of 32000 but the supported range is from 1 (inclusive) to 8193 (exclusive)",
  ])("learns the model's maximum from %j", async (words) => {
    const server = await startServer(api, (cap) => cap > 8192 && words);
    for (const maxOutputTokens of [32_000, 32_000, 100]) await server.call({ maxOutputTokens });
    await server.call({ model: "m-2", maxOutputTokens: 32_000 });

    expect(server.caps()).toEqual([32_000, 8192, 8192, 100, 32_000, 8192]);
  });

  test("fits under a limit for a minute that counts the cap", async () => {
    const words = (cap) =>
      `Request too large for model \`m-1\` on tokens per minute (TPM): Limit 6000, Requested ${cap + 900}`;
    const server = await startServer(api, (cap) => cap > 5100 && words(cap), 413);
    await server.call({ maxOutputTokens: 32_000 });
    expect(server.caps()).toEqual([32_000, 5100]);
  });

  test("a call that has been paid for is not made again", async () => {
    const error = { message: WINDOWS.vLLM(1000, 32_000) };
    const provider = await startProvider(api, stream(sse([...textEvents(api).slice(0, -1), { error }])));
    expect(await provider.fail(request(1000))).toMatchObject({ details: { rejected: false } });
    expect(provider.requests).toHaveLength(1);
  });
});
