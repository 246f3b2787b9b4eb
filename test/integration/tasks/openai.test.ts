import OpenAI from "openai";
import { meeting } from "../../support/council";
import { ask, badKey, mainJob, say } from "../../support/model";
import { useButler } from "../../support/server";

const butler = useButler();

const client = () => new OpenAI({ baseURL: `${butler.url()}/v1`, apiKey: "any" });
const hello = { model: "butler", messages: [{ role: "user" as const, content: "Go" }] };
const create = (more = {}) => client().chat.completions.create({ ...hello, ...more });

test("the models are butler and council", async () => {
  expect((await client().models.list()).data.map(({ id }) => id)).toEqual(["butler", "council"]);
});

test("a completion is a durable task on the messages given, with its usage; sampling parameters are ignored", async () => {
  butler.model.play(mainJob);
  const messages = [
    { role: "system", content: "Be brief." },
    { role: "user", content: "I like Kyoto." },
    { role: "assistant", content: "Noted." },
    { role: "user", content: [{ type: "text", text: "Plan it" }] },
  ];

  const { data, response } = await create({
    messages,
    temperature: 0.2,
    max_tokens: 5,
    tools: [],
  }).withResponse();

  expect(data).toMatchObject({
    object: "chat.completion",
    choices: [
      { message: { role: "assistant", content: expect.stringContaining("code on") }, finish_reason: "stop" },
    ],
    usage: { prompt_tokens: 500, completion_tokens: 50, total_tokens: 550 },
  });
  expect(butler.model.calls[0]!.body.messages.slice(1).map(({ content }) => content)).toEqual([
    "I like Kyoto.",
    "Noted.",
    expect.stringMatching(/Be brief\.\n\nPlan it$/),
  ]);
  expect((await butler.get(`/tasks/${response.headers.get("x-butler-task")}`)).output).toBe(
    data.choices[0]!.message.content,
  );
});

test("a stream gives the answer once, though a call was retried, and nobody is asked anything", async () => {
  butler.model.play({
    butler: [{ ...ask("Which?"), text: "One question." }, { text: "Half", drop: true }, say("Whole")],
  });

  const completion = await client()
    .chat.completions.stream({ ...hello, stream_options: { include_usage: true } })
    .finalChatCompletion();

  expect(completion).toMatchObject({
    choices: [{ message: { content: "Whole" }, finish_reason: "stop" }],
    usage: { completion_tokens: 20 },
  });
  expect(butler.model.calls[1]!.news[0]).toContain("Nobody will answer");
});

test("a response_format becomes the task's outputSchema", async () => {
  butler.model.play({ butler: [say("Five"), say('{"days": 5}')] });
  expect((await create({ response_format: { type: "json_object" } })).choices[0]!.message.content).toBe(
    '{"days":5}',
  );
});

test("the council holds its meeting with no approvals", async () => {
  butler.model.play(meeting());
  expect((await create({ model: "council" })).choices[0]!.message.content).toContain("Leave policy");
});

test("a task that fails is an error of OpenAI's shape, streamed or not, and the client does not pay for it again", async () => {
  butler.model.play(badKey);

  await expect(create()).rejects.toMatchObject({ status: 502, code: "bad_key", type: "server_error" });
  await expect(client().chat.completions.stream(hello).finalChatCompletion()).rejects.toMatchObject({
    code: "bad_key",
  });
  expect(butler.model.calls).toHaveLength(2);
});

test.each([
  [{ n: 2 }, 400, "n"],
  [{ tools: [{ type: "function", function: { name: "mine" } }] }, 400, "tools"],
  [{ messages: [] }, 400, "messages"],
  [
    { messages: [{ role: "user", content: [{ type: "image_url", image_url: { url: "x" } }] }] },
    400,
    "messages.0.content",
  ],
  [
    { messages: ["system", "user"].map((role) => ({ role, content: role === "user" ? " " : "Be brief." })) },
    400,
    "messages",
  ],
  [
    { response_format: { type: "json_schema", json_schema: { schema: { type: "odd" } } } },
    400,
    "response_format",
  ],
  [{ model: "gpt-4" }, 404, null],
])("%j is refused with %d", async (more, status, param) => {
  await expect(create(more)).rejects.toMatchObject({ status, param, type: "invalid_request_error" });
});
