import { APIS, startProvider, stream, turnOf, user } from "../../support/providers/provider";
import {
  anthropicEvents,
  chunk,
  messageItem,
  responsesEvents,
  sse,
  textEvents,
} from "../../support/providers/streams";

function cutEvents(api, text) {
  if (api === "anthropic")
    return anthropicEvents({ content: [{ type: "text", text }], stop_reason: "max_tokens" });
  if (api === "chat-completions") return [chunk({ content: text }, "length")];
  return responsesEvents([messageItem(text)], { pieces: [text], status: "incomplete" });
}

describe.each(APIS)("%s", (api) => {
  const saying = (text) => stream(sse(textEvents(api, text.split(""))));

  test.each([
    ["<think>\nHm.\n</think>\n\nParis.", "Hm.", "Paris."],
    [" \n<think>a</think><think>b</think>Use </think>.", "a\n\nb", "Use </think>."],
    ["[THINK]Hm.[/THINK]Paris.", "Hm.", "Paris."],
    ["<think>\n\n</think>\n\nParis.", undefined, "Paris."],
    ["<think>Hm.</think>\n", "Hm.", ""],
    ["<think>Hm, and so", "Hm, and so", ""],
  ])("%j thinks %j and says %j", async (written, reasoning, text) => {
    const provider = await startProvider(api, saying(written));
    const reply = await provider.call();

    expect([reply.reasoning, reply.text, provider.deltas.join("")]).toEqual([reasoning, text, text]);
    expect(provider.deltas).toHaveLength(text.length);
    await provider.call({ messages: [user("Hi"), ...turnOf(reply)] });
    expect(provider.requests[1].raw).not.toMatch(/Hm|<think>/);
  });

  test.each([
    "Qwen writes <think>…</think> first.",
    "<think> is a tag that Qwen writes.",
    "<think> and </think> enclose thoughts.",
    "End it with `</think>`",
    "The </think> tag ends it.",
    "It ends so:\n```\n</think>\n```",
    '{"page":"a</think>B"}',
    "  <thin",
    " <b>Bold</b>",
  ])("%j stays whole", async (text) => {
    const provider = await startProvider(api, saying(text));
    const reply = await provider.call();
    expect([reply.reasoning, reply.text, provider.deltas.join("")]).toEqual([undefined, text, text]);
  });

  test("thoughts with no opening tag are held back once the model is known for them", async () => {
    const untagged = saying("Hm.\n</think>\n\nParis.");
    const cut = stream(sse(cutEvents(api, "Hm, and")));
    const provider = await startProvider(api, [untagged, untagged, cut, saying("Rome."), saying("Oslo.")]);
    const next = async () => {
      const { reasoning, text } = await provider.call();
      return [reasoning, text, provider.deltas.splice(0)];
    };

    expect((await next()).slice(0, 2)).toEqual(["Hm.", "Paris."]);
    expect(await next()).toEqual(["Hm.", "Paris.", "Paris.".split("")]);
    expect(await next()).toEqual(["Hm, and", "", []]);
    expect(await next()).toEqual([undefined, "Rome.", ["Rome."]]);
    expect(await next()).toEqual([undefined, "Oslo.", "Oslo.".split("")]);
  });
});

const chatEvents = (delta) => [chunk(delta), chunk({ content: "Paris." }, "stop")];
const reasoningEvents = (fields) =>
  responsesEvents([{ type: "reasoning", ...fields }, messageItem("Paris.")]);

test.each([
  [
    "anthropic",
    anthropicEvents({
      content: [
        { type: "thinking", thinking: "Hm." },
        { type: "text", text: "Paris." },
      ],
    }),
  ],
  ["openai-responses", reasoningEvents({ summary: [{ type: "summary_text", text: "Hm." }] })],
  ["openai-responses", reasoningEvents({ summary: [], content: [{ type: "reasoning_text", text: "Hm." }] })],
  ["chat-completions", chatEvents({ reasoning_content: "Hm.", reasoning: "Hm." })],
  ["chat-completions", chatEvents({ reasoning: "Hm." })],
  ["chat-completions", chatEvents({ reasoning_details: [{ type: "reasoning.summary", summary: "Hm." }] })],
  [
    "chat-completions",
    chatEvents({ content: [{ type: "thinking", thinking: [{ type: "text", text: "Hm." }] }] }),
  ],
])("%s reports the provider's own reasoning (%#)", async (api, events) => {
  const provider = await startProvider(api, stream(sse(events)));
  expect(await provider.call()).toMatchObject({ reasoning: "Hm.", text: "Paris." });
});

test.each([true, false])("commentary is no part of the answer (named at its start: %s)", async (isNamed) => {
  const output = [
    { ...messageItem("Looking."), phase: "commentary" },
    { ...messageItem("Paris."), phase: "final_answer" },
  ];
  const pieces = output.flatMap(({ phase, content }, output_index) => [
    {
      type: "response.output_item.added",
      output_index,
      item: { type: "message", phase: isNamed ? phase : null },
    },
    { type: "response.output_text.delta", output_index, delta: content[0].text },
  ]);
  const provider = await startProvider(
    "openai-responses",
    stream(sse([...pieces, ...responsesEvents(output)])),
  );
  const reply = await provider.call();

  expect(reply).toMatchObject({ text: "Paris.", reasoning: "Looking." });
  if (isNamed) expect(provider.deltas).toEqual(["Paris."]);
  expect((await provider.bodyOf({ messages: [user("Hi"), ...turnOf(reply)] })).input.slice(1, 3)).toEqual(
    output,
  );
});
