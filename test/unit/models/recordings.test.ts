import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { answer, startProvider, stream, turnOf, user } from "../../support/providers/provider";
import { anthropicEvents, chunk, DONE, sse } from "../../support/providers/streams";
import { expectValidRequest } from "../../support/providers/valid-request";

// The recordings belong to other projects, so they stay outside this one.
const FOLDER = join(__dirname, "../../../../shared/recordings");
const read = (file) => readFileSync(join(FOLDER, file), "utf8");
const expectations = existsSync(FOLDER) ? Object.entries(JSON.parse(read("expected.json"))) : [];

const ERROR_CODES = {
  "anthropic/error-context.json": ["context_overflow", true],
  "openai-responses/error-context.json": ["context_overflow", true],
  "openai-responses/error-quota.sse": ["no_credit", true],
  "chat-completions/groq-error-midstream.sse": ["bad_tool_call", false],
  "chat-completions/openrouter-error-midstream.sse": ["invalid_request", false],
};

function streamOf(file) {
  if (file.endsWith(".sse")) return read(file);
  const body = JSON.parse(read(file));
  if (file.startsWith("anthropic/")) return sse(anthropicEvents(body));
  const [{ message, finish_reason }] = body.choices;
  return sse([chunk(message, finish_reason), { choices: [], usage: body.usage }]) + DONE;
}

function expectUsage(usage, { inputTokens, outputTokens, cachedTokens }) {
  if (inputTokens === null) expect(usage ?? null).toBeNull();
  else expect(usage).toMatchObject({ inputTokens, outputTokens, cachedTokens });
}

if (expectations.length === 0) test.todo("recorded responses: skipped, as ../shared/recordings is absent");

for (const [file, expected] of expectations) {
  const api = file.split("/")[0];

  describe.each([
    ["whole", Infinity],
    ["in pieces", 13],
  ])(`${file} %s`, (_, pieceBytes) => {
    const respond = () =>
      expected.status === 200 ? stream(streamOf(file), pieceBytes) : answer(expected.status, read(file));

    if (expected.error) {
      test("fails with the provider's words", async () => {
        const provider = await startProvider(api, respond());
        const error = await provider.fail();

        expect([error.code, error.details.rejected]).toEqual(ERROR_CODES[file]);
        expect(error.details.providerCode).toBe(expected.error.code);
        expect(error.message).toContain(expected.error.message);
        expectUsage(error.details.usage, expected);
      });
      return;
    }

    test("gives its reply, which can be sent back", async () => {
      const provider = await startProvider(api, [respond(), stream(streamOf(file))]);
      const reply = await provider.call();

      expect([reply.text, provider.deltas.join("")]).toEqual([expected.text, expected.text]);
      expect(reply.toolCalls).toEqual(
        expected.toolCalls.map((call) => ({ ...call, id: expect.stringMatching(/./) })),
      );
      expect(reply.providerStop).toBe(expected.stop);
      expect(reply.stop === "refused").toBe(file.includes("refusal"));
      if (expected.refusal) expect(reply.refusal).toBe(expected.refusal);
      expectUsage(reply.usage, expected);
      expectValidRequest(api, await provider.bodyOf({ messages: [user("Hi"), ...turnOf(reply)] }));
    });
  });
}
