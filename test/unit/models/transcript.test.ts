import fc from "fast-check";
import { answer, APIS, startProvider, stream, turnOf, user } from "../../support/providers/provider";
import { callEvents, sse, textEvents } from "../../support/providers/streams";
import { expectValidRequest } from "../../support/providers/valid-request";

const text = fc.oneof(
  fc.constantFrom(
    "",
    " \n",
    "\0",
    "\ud83d",
    "a\udc00",
    "京都😀",
    "x".repeat(200),
    "a.b/c:0",
    "__proto__",
    "call_1",
  ),
  fc.string(),
);

const call = fc.record({
  id: fc.oneof(text, fc.constant("call_1")),
  name: text,
  arguments: fc.option(fc.dictionary(text, fc.oneof(text, fc.jsonValue({ maxDepth: 2 })), { maxKeys: 3 })),
  result: text,
  isError: fc.boolean(),
});

/** Steps of a conversation, with opaque blocks from every API under the model's own name. */
function steps(opaques) {
  const assistant = fc
    .record({ text, calls: fc.array(call, { maxLength: 3 }), opaque: fc.constantFrom(undefined, ...opaques) })
    .map(({ text, calls, opaque }) => [
      {
        role: "assistant",
        text,
        opaque,
        toolCalls: calls.map(({ id, name, arguments: args }) => ({ id, name, arguments: args })),
      },
      ...calls.map(({ id, result, isError }) => ({ role: "tool", callId: id, text: result, isError })),
    ]);
  return fc.array(
    fc.oneof(
      assistant,
      text.map((said) => [user(said)]),
    ),
    { maxLength: 7 },
  );
}

async function opaqueOf(api) {
  const events = callEvents(api, [{ id: "call_1", name: "a.b", json: '{"cut' }]);
  const provider = await startProvider(api, stream(sse(events)));
  return (await provider.call()).opaque;
}

const conversationOf = (body) => (body.messages ?? body.input).map((entry) => JSON.stringify(entry));

describe.each(APIS)("%s", (api) => {
  test("any transcript gives a valid request, which the next request starts with", async () => {
    const opaques = [...(await Promise.all(APIS.map(opaqueOf))), { model: "acme/m-1", blocks: null }];
    const provider = await startProvider(api, stream(sse(textEvents(api))));

    const property = fc.asyncProperty(steps(opaques), async (conversation) => {
      const messages = conversation.flat();
      const body = await provider.bodyOf({ messages });
      expectValidRequest(api, body);

      const reply = turnOf({ text: "", toolCalls: [{ id: "call_1", name: "look", arguments: {} }] });
      const before = conversationOf(body);
      const after = conversationOf(await provider.bodyOf({ messages: [...messages, ...reply] }));
      expect(after.slice(0, before.length)).toEqual(before);
    });
    await fc.assert(property, { seed: 20261201, numRuns: 100 });
  });

  test("user messages in a row become one, and a strict template gets a turn after results", async () => {
    const message = "Jinja Exception: Conversation roles must alternate user/assistant/user/assistant/...";
    const provider = await startProvider(api, [
      answer(500, { error: { message } }),
      stream(sse(textEvents(api))),
    ]);
    const looked = turnOf({ text: "", toolCalls: [{ id: "call_1", name: "look", arguments: {} }] });
    await provider.call({ messages: [user("Summary"), user("Hi"), ...looked, user("Mail"), user("More")] });

    const [first, second] = provider.requests.map(({ raw }) => raw);
    expect(first).toMatch(/"Summary\\n\\nHi".*"Mail\\n\\nMore"/);
    expect([first, second].map((raw) => /"done".*Noted.*Mail/.test(raw))).toEqual([false, true]);
  });

  test("each result reaches its own call, and an error says that it is one", async () => {
    const toolCalls = ["a:1", "b:2"].map((id) => ({ id, name: "look", arguments: {} }));
    const provider = await startProvider(api, stream(sse(textEvents(api))));
    await provider.call({
      messages: [
        user("Hi"),
        { role: "assistant", text: "", toolCalls },
        { role: "tool", callId: "b:2", text: "second", isError: true },
        { role: "tool", callId: "a:1", text: "first", isError: false },
      ],
    });
    expect(provider.requests[0].raw).toMatch(/"first".*("Error: second"|"second","is_error":true)/);
  });
});
