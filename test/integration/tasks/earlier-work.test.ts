import { call, delegate, hang, say, together } from "../../support/model";
import { useButler } from "../../support/server";
import { until } from "../../support/wait";

const butler = useButler();
const sum = (expression: string) => call("calculate", { expression });

test("a chat can delegate to one assistant in every message", async () => {
  butler.model.play(({ agent, turn, news }) =>
    agent === "butler" && turn === 1
      ? delegate("scheduling", "Remind")
      : say(agent === "butler" ? news[0]! : "Set"),
  );
  const { sessionId } = await butler.run("One");
  for (const input of ["Two", "Three", "Four", "Five"])
    expect((await butler.run({ input, sessionId })).output).toBe("Set");
});

test("the next message, and an assistant's next round, get a record of their own earlier tool calls", async () => {
  const awkward = `\0 \ud83d${'\\"\u0001'.repeat(3000)}`;
  butler.model.play({
    butler: [
      together(sum("6 * 7"), sum("1 +"), delegate("code", awkward)),
      say("Done"),
      delegate("code", "Again"),
      say("Done"),
    ],
    code: [sum("2 + 3"), say(awkward), say("Five")],
  });
  const { sessionId } = await butler.run("One");
  await butler.run({ input: "Two", sessionId });

  expect(butler.model.callsOf("butler")[2]!.request.split("\n")).toEqual([
    expect.stringContaining("tool calls for earlier messages"),
    '- calculate {"expression":"6 * 7"} → returned: 42',
    expect.stringMatching(/^- calculate {"expression":"1 \+"} → failed: \w/),
    expect.stringMatching(/^- delegate_to_assistant {"assistant":"code".{100,400}…$/),
    "",
    "Two",
  ]);
  expect(butler.model.callsOf("code")[2]!.request).toMatch(
    /\]\n- calculate {"expression":"2 \+ 3"} → returned: 5\n\nAgain$/,
  );

  butler.model.play({ butler: [say("Hello")] });
  await butler.run("Another session");
  expect(butler.model.calls[0]!.request).toBe("Another session");
});

test("a long call and its long result are recorded, wherever their stored JSON is cut", async () => {
  const code = 'f(a, "b");\n\u0001'.repeat(200);
  const texts = Array.from({ length: 20 }, (_, at) => `${"x".repeat(at)}${code}`);
  butler.model.play({ butler: [together(...texts.map((_, at) => sum(`${at} + 0`))), say("Done")] });
  const { id, sessionId } = await butler.run("One");
  for (const [at, text] of texts.entries()) {
    await butler.db.query("update steps set input = $3, output = $4 where task_id = $1 and step = $2", [
      id,
      at + 2,
      // LiteLLM puts a thought signature in the id.
      JSON.stringify({ id: "c".repeat(3000), name: "echo", arguments: { text } }),
      JSON.stringify({ text, isError: false }),
    ]);
  }

  butler.model.play({ butler: [({ request }) => say(request)] });
  const { output } = await butler.run({ input: "Two", sessionId });
  expect(output?.match(/^- echo {"text":"x*f\(a, .* → returned: x*f\(a, "b"\); /gm)).toHaveLength(20);
});

test("the record holds the latest 20 calls, and says which had no result", async () => {
  const sums = Array.from({ length: 25 }, (_, index) => sum(`${index} + 0`));
  butler.model.play({ butler: [together(...sums), delegate("code", "Slow"), say("Done")], code: [hang()] });
  const { id, sessionId } = await butler.start("One");
  await until(() => butler.model.callsOf("code").length);
  await butler.post(`/tasks/${id}/cancel`);
  await butler.run({ input: "Two", sessionId });

  const lines = butler.model.calls
    .at(-1)!
    .request.split("\n")
    .filter((line) => line.startsWith("- "));
  expect(lines).toHaveLength(20);
  expect(lines[0]).toContain('"6 + 0"');
  expect(lines[19]).toMatch(/Slow.* → no result/);
});

test("an assistant that a budget stops hands over what its tools had found", async () => {
  butler.model.play({
    butler: [delegate("research", "Add"), ({ news }) => say(news[0]!)],
    research: [sum("6 * 7"), sum("1 +"), sum("100 + 11")],
  });
  const task = await butler.run({ input: "Go", limits: { maxModelCalls: 5 } });

  expect(task.stoppedBy).toBe("model_calls");
  expect(task.output).toMatch(
    /Results so far:\s+\*\*calculate.*6 \* 7.*\s+42\s+\*\*calculate.*100 \+ 11.*\s+111$/,
  );
});
