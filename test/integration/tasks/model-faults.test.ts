import { badKey, call, delegate, hang, overloaded, say, together } from "../../support/model";
import { useButler } from "../../support/server";

const butler = useButler({ toml: { tasks: { retryProviderFor: "2s", stallAfter: "1500ms" } } });

test.each([
  ["bad_key", badKey(), /key/],
  [
    "no_credit",
    { status: 429, error: { code: "insufficient_quota", message: "You exceeded your current quota" } },
    /credit/,
  ],
  [
    "unknown_model",
    { status: 404, error: { code: "model_not_found", message: "The model does not exist" } },
    /gpt-6.1-sol/,
  ],
])("%s fails the task at once, and the demo model does not stand in", async (code, reply, advice) => {
  butler.model.play({ butler: [reply] });
  const task = await butler.run("Go");

  expect(task).toMatchObject({
    status: "failed",
    output: null,
    error: { code, message: expect.stringMatching(advice) },
  });
  expect(task).toMatchObject({ usage: { modelCalls: 1 }, charged: { tokens: 0, costUsd: 0 } });
  expect((await butler.allEvents(task.id)).at(-1)).toMatchObject({ type: "task.failed", error: task.error });
});

test("a provider that is not set up is refused, with those that are", async () => {
  const { body } = await butler.request("POST", "/tasks", {
    input: "Go",
    model: "anthropic/claude-opus-5-5",
  });
  expect(body).toMatchObject({ status: 400, detail: expect.stringMatching(/"anthropic".*openai/) });
});

test("overload is retried, no sooner than retry-after says", async () => {
  butler.model.play({ butler: [overloaded({ "retry-after-ms": "1700" }), say("Back")] });

  expect((await butler.run("Go")).output).toBe("Back");
  expect(butler.model.calls[1]!.at - butler.model.calls[0]!.at).toBeGreaterThanOrEqual(1700);
});

test("a stalled stream is closed and retried", async () => {
  butler.model.play({ butler: [hang("Let me"), say("Back")] });

  expect((await butler.run("Go")).output).toBe("Back");
  expect(butler.model.calls[0]!.aborted).toBe(true);
});

test("a provider that stays down fails the task after retryProviderFor", async () => {
  butler.model.play({ butler: overloaded() });

  expect((await butler.run("Go")).error).toMatchObject({
    code: "provider_down",
    message: expect.stringContaining("Replay"),
  });
  expect(butler.model.calls.length).toBeGreaterThan(2);
});

test("a malformed, truncated or unknown tool call goes back as an error result", async () => {
  butler.model.play({
    butler: [
      together(
        call("delegate_to_assistant", '{"assistant": "rese'),
        call("fly"),
        call("delegate_to_assistant", { assistant: "code" }),
        delegate("chef", "Cook"),
      ),
      { ...delegate("research", "This looks whole"), finish: "length" },
      { error: { code: "tool_use_failed", message: "Tool call validation failed" } },
      say("I did it myself."),
    ],
  });

  const task = await butler.run("Go");

  expect(task.output).toBe("I did it myself.");
  expect(butler.model.calls.slice(1).map(({ news }) => news.at(-1))).toEqual([
    expect.stringMatching(/no assistant "chef".*research, code, scheduling, project/),
    expect.stringContaining("cut off"),
    expect.stringContaining("Tool call validation failed"),
  ]);
  expect(butler.model.calls[1]!.news.slice(0, 3)).toEqual([
    expect.stringContaining("not a JSON object"),
    expect.stringMatching(/no tool "fly".*delegate_to_assistant/),
    expect.stringContaining("instruction"),
  ]);
  expect((await butler.audit(task.id)).agents).toHaveLength(1);
});

test("an empty reply is asked for again, and a task never completes without an answer", async () => {
  butler.model.play({ butler: [say(""), say("Here it is.")] });
  expect((await butler.run("Go")).output).toBe("Here it is.");
  expect(butler.model.calls[1]!.news.at(-1)).toContain("was empty");

  butler.model.play({ butler: say(" \n") });
  expect(await butler.run("Go")).toMatchObject({
    status: "failed",
    error: { code: "empty_answer" },
    usage: { modelCalls: 3 },
  });
});

test("an assistant's own failure is a tool result, and the Butler goes on", async () => {
  const tooLong = {
    status: 400,
    error: { code: "context_length_exceeded", message: "Your input exceeds the context window" },
  };
  butler.model.play({
    butler: [delegate("research", "Read it all"), say("Without research, then.")],
    research: [tooLong],
  });

  const task = await butler.run("Go");

  expect(task.output).toBe("Without research, then.");
  expect(butler.model.calls.at(-1)!.news[0]).toMatch(
    /research assistant gave no answer \(context_overflow\)/,
  );
  expect((await butler.audit(task.id)).agents.map(({ status }) => status)).toEqual(["completed", "failed"]);
});
