import { call, delegate, say, together } from "../../support/model";
import { useButler } from "../../support/server";

const butler = useButler();
const failing = call("calculate", { expression: "1 +" });
const newsOf = (agent: string) => butler.model.callsOf(agent).map(({ news }) => news.at(-1));

test("a call that has failed three times is refused, and an agent that makes it again is stopped", async () => {
  butler.model.play({ butler: failing });
  const task = await butler.run("Go");

  expect(task).toMatchObject({
    status: "completed",
    stoppedBy: "repeats",
    output: expect.stringMatching(/^Stopped early: the repeats brake \(maxRepeats\)/),
    usage: { modelCalls: 5 },
    limits: { maxRepeats: 3 },
  });
  expect(newsOf("butler").map((news) => news!.startsWith("[escalation] The repeats brake"))).toEqual([
    false,
    false,
    false,
    false,
    true,
  ]);
  expect((await butler.audit(task.id)).decisions.filter(({ brake }) => brake === "repeats")).toMatchObject(
    [true, true, false, false].map((allowed) => ({ allowed, limit: 3 })),
  );
});

test("an agent that heeds the escalation goes on, also when one turn made the call twice", async () => {
  butler.model.play({ butler: [failing, together(failing, failing), say("Without it, then.")] });
  const task = await butler.run({ input: "Go", limits: { maxRepeats: 1 } });

  expect(task).toMatchObject({ output: "Without it, then.", stoppedBy: null });
  expect(await butler.refusals(task.id)).toEqual(["repeats", "repeats"]);
});

test("an assistant that is stopped reports, and the Butler answers", async () => {
  butler.model.play({ butler: [delegate("code", "Add"), say("It could not.")], code: call("no_such_tool") });

  expect((await butler.run("Go")).output).toBe("It could not.");
  expect(newsOf("butler").at(-1)).toContain("repeats brake");
  expect(butler.model.callsOf("code")).toHaveLength(5);
});

test("a call that another brake keeps refusing counts as failing, whatever the order of its arguments", async () => {
  const args = [
    { assistant: "code", instruction: "Add" },
    { instruction: "Add", assistant: "code" },
  ];
  butler.model.play(({ turn }) => call("delegate_to_assistant", args[turn % 2]));
  const task = await butler.run({ input: "Go", limits: { maxRounds: 0 } });

  expect(await butler.refusals(task.id)).toEqual(["rounds", "rounds", "rounds", "repeats", "repeats"]);
});

test("a call that succeeds for the first time starts the count again; one that is itself a repeat does not", async () => {
  const sum = (turn: number) => call("calculate", { expression: `${turn} + 1` });
  butler.model.play(({ turn }) => (turn > 12 ? say("Done") : turn % 2 ? failing : sum(turn)));
  const progressing = await butler.run("Go");
  expect(progressing.output).toBe("Done");
  expect(await butler.refusals(progressing.id)).toEqual([]);

  butler.model.play(({ turn }) => (turn > 20 ? say("Done") : turn % 2 ? failing : sum(0)));
  expect((await butler.run("Go")).stoppedBy).toBe("repeats");
});
