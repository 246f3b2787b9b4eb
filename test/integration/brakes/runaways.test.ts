/** Hostile models. Everything is counted at the model's server, not in Butler's own tables. */
import { randomUUID } from "node:crypto";
import { call, delegate, say, send, spawn, together, wait } from "../../support/model";
import { useButler } from "../../support/server";
import { gate } from "../../support/wait";

// The repeats brake would stop these models before the brakes under test could.
const butler = useButler({ toml: { limits: { roundScope: "session", maxRepeats: 1000 } } });

const children = () => butler.model.calls.filter(({ agent, turn }) => agent !== "butler" && turn === 1);
const escalations = (brake: string) =>
  butler.model.calls
    .flatMap(({ news }) => news)
    .filter((text) => text.startsWith(`[escalation] The ${brake} brake`));

test("agents that split without end stop at maxDepth, even if they pass a depth and limits of their own", async () => {
  butler.model.play(({ turn, request }) => {
    const deeper = call("spawn_assistant", {
      assistant: "research",
      instruction: `${request}>`,
      depth: 0,
      maxDepth: 5,
      limits: { maxDepth: 5 },
    });
    return turn === 1 ? together(deeper, deeper) : say("Done");
  });

  expect((await butler.run(">")).status).toBe("completed");
  expect(
    children()
      .map(({ request }) => request)
      .toSorted(),
  ).toEqual([">>", ">>", ">>>", ">>>", ">>>", ">>>"]);
  expect(escalations("depth")).toHaveLength(8);
});

test("a model that asks for 100 children in one turn gets 10", async () => {
  const allAsked = gate();
  butler.model.play(({ agent, turn }) => {
    if (agent !== "butler") return allAsked.opened.then(() => say("Done"));
    if (turn === 1)
      return together(...Array.from({ length: 100 }, (_, index) => spawn("research", `Part ${index}`)));
    allAsked.open();
    return say("Done");
  });

  expect((await butler.run("Go")).status).toBe("completed");
  expect(children()).toHaveLength(10);
  expect(escalations("concurrency")).toHaveLength(90);
});

test("a model that spawns one child after another stops at maxAgents", async () => {
  butler.model.play(({ agent, news }) =>
    agent !== "butler" || news[0]!.startsWith("[escalation]")
      ? say("Done")
      : together(spawn("code", "More"), wait()),
  );

  expect((await butler.run({ input: "Go", limits: { maxAgents: 4 } })).status).toBe("completed");
  expect(children()).toHaveLength(4);
  expect(escalations("agents")).toHaveLength(1);
});

test("two agents that would talk for ever exchange five messages, and the report still arrives", async () => {
  butler.model.play(({ agent, turn, body }) => {
    const results = body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
    if (results.some((text) => /^\[escalation\]|^\[report|waiting too|can't message/m.test(text)))
      return say(`${agent} gives up`);
    if (agent === "butler" && turn === 1) return spawn("research", "Talk");
    return together(
      send(agent === "butler" ? JSON.parse(results[0]).agent : "parent", `chatter ${randomUUID()}`),
      wait(),
    );
  });

  expect((await butler.run("Go")).status).toBe("completed");
  const heard = butler.model.calls.flatMap(({ news }) => news).join();
  expect(heard.match(/chatter/g)).toHaveLength(5);
  expect(heard).toContain("[escalation] The ping_pong brake");
  expect(heard).toContain("research gives up");
});

test("a parent and a child that wait for each other are told so, and end", async () => {
  butler.model.play(({ agent, turn }) => {
    if (agent === "butler" && turn === 1) return spawn("research", "Wait for me");
    return turn <= 4 ? wait() : say("Done");
  });

  expect(await butler.run("Go")).toMatchObject({ status: "completed", output: "Done", stoppedBy: null });
  expect(butler.model.calls.flatMap(({ news }) => news).join()).toContain("waiting too");
  expect(butler.model.calls.length).toBeLessThanOrEqual(11);
});

test("after three rounds the Butler is shown them all and told to take over, for the rest of the session", async () => {
  butler.model.play(({ agent, turn, news, request }) => {
    if (agent !== "butler") return say(`Reply to ${request}`);
    return news[0]!.startsWith("[escalation]")
      ? say("I did it myself.")
      : delegate("research", `Try ${turn}`);
  });

  const task = await butler.run("Keep delegating until I say stop");

  expect(task).toMatchObject({ status: "completed", output: "I did it myself.", error: null });
  expect(escalations("rounds")[0]).toMatch(
    /3 rounds with research[^]*Try 1\nReply: Reply to Try 1[^]*Try 2[^]*Reply to Try 3[^]*use what you have, try another assistant, work it out yourself, or say honestly/,
  );
  expect(
    await butler.db.query(
      "select round, instruction, reply from delegation_rounds where task_id = $1 order by round",
      [task.id],
    ),
  ).toEqual(
    [1, 2, 3].map((round) => ({ round, instruction: `Try ${round}`, reply: `Reply to Try ${round}` })),
  );
  await butler.run({ input: "Again", sessionId: task.sessionId });
  expect(children()).toHaveLength(3);
  expect(await butler.refusals(task.id)).toEqual(["rounds"]);
  expect(await butler.allEvents(task.id)).toContainEqual(
    expect.objectContaining({ type: "brake.decided", brake: "rounds", allowed: false, limit: 3 }),
  );
  expect(await butler.get("/metrics")).toMatch(/^butler_max_rounds_exceeded_total 2$/m);
});

test("a model that ignores every escalation is stopped by model_calls, and the user still gets the results", async () => {
  butler.model.play(({ agent }) =>
    agent === "butler" ? delegate("research", "Once more") : say("A finding"),
  );

  const task = await butler.run({ input: "Keep delegating until I say stop", limits: { maxModelCalls: 20 } });

  expect(butler.model.calls).toHaveLength(20);
  expect(children()).toHaveLength(3);
  expect(task).toMatchObject({
    status: "completed",
    stoppedBy: "model_calls",
    output: expect.stringMatching(/model_calls[^]*A finding/),
  });
});

test("a whole tree that never stops spawning and ignores everything ends within its limits", async () => {
  butler.model.play(() => together(spawn("research", "More"), spawn("code", "More"), send("parent", "More")));

  const task = await butler.run({ input: "Go", limits: { maxModelCalls: 60, maxAgents: 12 } });

  expect(task).toMatchObject({ status: "completed", stoppedBy: "model_calls" });
  expect(butler.model.calls.length).toBeLessThanOrEqual(60);
  expect(children().length).toBeLessThanOrEqual(12);
});

describe("with the default roundScope", () => {
  const own = useButler({ toml: { limits: { maxRounds: 1 } } });

  test("each user message starts the rounds again", async () => {
    own.model.play(({ agent, turn }) =>
      agent === "butler" && turn <= 2 ? delegate("research", "Look") : say("Done"),
    );
    const { sessionId } = await own.run("One");
    const second = await own.run({ input: "Two", sessionId });

    expect(own.model.callsOf("research")).toHaveLength(2);
    expect(own.model.calls.at(-1)!.news[0]).toContain("1 round with research");
    expect(await own.refusals(second.id)).toEqual(["rounds"]);
  });
});
