import { setTimeout } from "node:timers/promises";
import { answer, APIS, SSE, startProvider, stream } from "../../support/providers/provider";
import { chunk, DONE, sse, textEvents } from "../../support/providers/streams";

const LOST = { code: "provider_unavailable", details: { rejected: false } };

describe.each(APIS)("%s", (api) => {
  const whole = sse(textEvents(api));
  const unfinished = sse(textEvents(api).slice(0, -1));
  const hang = (response) => response.writeHead(200, SSE).write(unfinished);

  test.each([
    ["ends early", stream(unfinished)],
    ["ends inside an event", stream(whole.slice(0, -9))],
    ["is empty", stream("")],
    ["is dropped", (response) => response.writeHead(200, SSE).write(unfinished, () => response.destroy())],
    ["is dropped before its headers", (response) => response.destroy()],
  ])("a stream that %s is worth a retry", async (_, respond) => {
    const provider = await startProvider(api, respond);
    expect(await provider.fail()).toMatchObject(LOST);
  });

  test.each([
    ["headers", () => {}],
    ["events", hang],
  ])("waiting too long for %s closes the connection", async (_, respond) => {
    const provider = await startProvider(api, respond);
    const failure = await provider.fail({}, { stallTimeoutMs: 400 });

    expect(failure).toMatchObject(LOST);
    expect(failure.message).toContain("nothing came for 0.4 s");
    await provider.requests[0].closed;
  });

  test("comments keep a slow stream alive", async () => {
    const provider = await startProvider(api, async (response) => {
      response.writeHead(200, SSE);
      for (let beat = 0; beat < 24; beat++) {
        response.write(": working\n\n");
        await setTimeout(30);
      }
      response.end(whole);
    });
    expect(await provider.call({}, { stallTimeoutMs: 500 })).toMatchObject({ text: "Hello" });
  });

  test("an abort closes the connection", async () => {
    const provider = await startProvider(api, hang);
    const controller = new AbortController();
    const failure = await provider.fail({}, { signal: controller.signal, onText: () => controller.abort() });

    expect(failure).toMatchObject(LOST);
    expect(failure.message).toContain("cancelled");
    await provider.requests[0].closed;
  });

  test("a call that is already aborted sends nothing", async () => {
    const provider = await startProvider(api, hang);
    const failure = await provider.fail({}, { signal: AbortSignal.abort() });
    expect([failure.details.rejected, provider.requests]).toEqual([true, []]);
  });

  test.each([
    ["stays open", (response) => response.writeHead(200, SSE).write(whole + DONE)],
    ["is mislabelled", answer(200, whole)],
    ["lacks its last blank line", stream(whole.trimEnd())],
    ["has CRLF line ends", stream(whole.replaceAll("\n", "\r\n"), 5)],
  ])("a whole answer counts though its stream %s", async (_, respond) => {
    const provider = await startProvider(api, respond);
    expect(await provider.call()).toMatchObject({ text: "Hello", stop: "end" });
  });

  test("any text survives being cut between bytes", async () => {
    const provider = await startProvider(
      api,
      stream(sse(textEvents(api, ["京都😀\0", "\ud83d", "\ude00"])), 1),
    );
    expect(await provider.call()).toMatchObject({ text: "京都😀\0😀" });
  });

  test.each([1, 10_000])("a 5 MB answer streams in %d deltas", async (count) => {
    const pieces = Array(count).fill("x".repeat(5_000_000 / count));
    const provider = await startProvider(api, stream(sse(textEvents(api, pieces)), 4096));
    const reply = await provider.call();

    expect([reply.text.length, provider.deltas.length]).toEqual([5_000_000, count]);
  });
});

describe("the end of a Chat Completions stream", () => {
  const usage = { prompt_tokens: 5, completion_tokens: 1 };

  test("may be usage alone", async () => {
    const events = [chunk({ content: "4" }), { choices: [], usage }];
    const provider = await startProvider("chat-completions", stream(sse(events)));
    expect(await provider.call()).toMatchObject({ text: "4", stop: "end", providerStop: null });
  });

  test("is not usage that rides on a delta", async () => {
    const provider = await startProvider(
      "chat-completions",
      stream(sse([{ ...chunk({ content: "4" }), usage }])),
    );
    expect(await provider.fail()).toMatchObject({ ...LOST, details: { usage: { inputTokens: 5 } } });
  });

  test("may lose its usage without losing the answer", async () => {
    const provider = await startProvider("chat-completions", (response) =>
      response.writeHead(200, SSE).write(sse([chunk({ content: "4" }, "stop")])),
    );
    expect(await provider.call({}, { stallTimeoutMs: 400 })).toMatchObject({ text: "4", usage: null });
  });
});
