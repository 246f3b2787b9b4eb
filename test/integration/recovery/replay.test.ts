import { badKey, call, delegate, hang, mainJob, overloaded, say, spawn, wait } from "../../support/model";
import { createPlace } from "../../support/process";
import { useButler } from "../../support/server";
import { until } from "../../support/wait";

const butler = useButler({ toml: { recovery: { replayEvery: "400ms" }, tasks: { retryProviderFor: "0s" } } });

const replay = (id: string, body = {}) => butler.post(`/tasks/${id}/replay?wait=50`, body);
const failAtTheEnd = (made) => (made.agent === "butler" && made.turn === 2 ? badKey() : mainJob(made));
const ANSWER = "research on Go | code on Go | project on Go";

test("three assistants finished and the Butler failed on a bad key: the replay makes one model call", async () => {
  butler.model.play(failAtTheEnd);
  const failed = await butler.run("Go");
  const lastRequest = butler.model.calls.at(-1)!.body;
  butler.model.play(mainJob);

  const task = await replay(failed.id);

  expect(butler.model.calls.map(({ body }) => body)).toEqual([lastRequest]);
  expect(task).toMatchObject({
    status: "completed",
    output: ANSWER,
    error: null,
    usage: { modelCalls: 6, inputTokens: 500 },
  });
  expect(task.runs).toMatchObject([
    { run: 1, cause: "start", outcome: "failed", error: { code: "bad_key" } },
    { run: 2, cause: "replay", outcome: "completed", error: null },
  ]);
  expect(task.links.temporal).not.toBe(failed.links.temporal);
});

test("if one of three assistants failed, only that one goes on, from its last finished step, and uses no new round", async () => {
  const script = (second) => (made) =>
    made.agent !== "code" ? mainJob(made) : made.turn === 1 ? call("idle") : second(made);
  butler.model.play(script(badKey));
  const failed = await butler.run({ input: "Go", limits: { maxRounds: 1, maxAgents: 3 } });
  expect((await butler.audit(failed.id)).agents.map(({ status }) => status)).toEqual([
    "failed",
    "completed",
    "failed",
    "completed",
  ]);
  butler.model.play(script(mainJob));

  const task = await replay(failed.id);

  expect(butler.model.calls.map(({ agent, turn }) => [agent, turn])).toEqual([
    ["code", 2],
    ["butler", 2],
  ]);
  expect(task.output).toBe(ANSWER);
  const { decisions } = await butler.audit(task.id);
  expect(
    ["rounds", "concurrency"].map((name) => decisions.filter(({ brake }) => brake === name).length),
  ).toEqual([3, 4]);
});

test("a grandchild's failure cancels the tree, and the replay starts the unfinished spawns again", async () => {
  const script =
    (code, project) =>
    ({ agent, turn, news }) => {
      if (agent === "code") return code();
      if (agent === "project") return project();
      if (turn === 1)
        return agent === "butler"
          ? { calls: [...spawn("research", "A").calls!, ...spawn("project", "C").calls!] }
          : spawn("code", "B");
      return turn === 2 ? wait() : say(news.join());
    };
  butler.model.play(script(() => until(() => butler.model.calls.length === 6).then(badKey), hang));
  const failed = await butler.run("Go");
  expect(failed.error?.code).toBe("bad_key");
  await until(() => butler.model.callsOf("project")[0]!.aborted);
  // A report that is there before the Butler waits would give it a turn more.
  const butlerWaits = () =>
    until(
      async () =>
        (
          await butler.db.query("select from agent_spawn_records where id = $1 and waits_for = 'mail'", [
            failed.id,
          ])
        ).length,
    );
  butler.model.play(
    script(
      () => butlerWaits().then(() => say("Deep finding")),
      () => butlerWaits().then(() => say("Plan")),
    ),
  );

  expect((await replay(failed.id)).output).toContain("Deep finding");
  expect(butler.model.calls.map(({ agent, turn }) => `${agent} ${turn}`).toSorted()).toEqual([
    "butler 3",
    "code 1",
    "project 1",
    "research 3",
  ]);
});

test("a session's replay can name another model, for the steps that have no result", async () => {
  butler.model.play(failAtTheEnd);
  const { id, sessionId } = await butler.run("Go");
  butler.model.play(mainJob);

  await butler.post(`/sessions/${sessionId}/replay?wait=50`, { model: "openai/other" });

  const turns = (await butler.steps(id)).filter(({ agentId, kind }) => agentId === id && kind === "model");
  expect(turns).toMatchObject([
    { model: "openai/gpt-6.1-sol", run: 1 },
    { model: "openai/other", rule: "request", run: 2 },
  ]);
});

test("what was spent stays spent", async () => {
  butler.model.play(failAtTheEnd);
  const { id } = await butler.run({ input: "Go", limits: { maxModelCalls: 5 } });
  butler.model.play(mainJob);

  expect(await replay(id)).toMatchObject({ status: "completed", stoppedBy: "model_calls" });
  expect(butler.model.calls).toEqual([]);
});

test("a replay works on a Temporal that has none of the task's history", async () => {
  butler.model.play(failAtTheEnd);
  const { id } = await butler.run("Go");
  const place = createPlace();
  await butler.restart({ env: { TEMPORAL_ADDRESS: undefined, BUTLER_HOME: place.home } });
  butler.model.play(mainJob);

  try {
    await expect(butler.temporal().workflow.getHandle(`task-${id}`).describe()).rejects.toThrow(/not found/);
    expect((await replay(id)).output).toBe(ANSWER);
    expect(butler.model.calls).toHaveLength(1);
  } finally {
    await butler.restart();
    await place.close();
  }
});

test("ten replays at once start one run", async () => {
  butler.model.play(failAtTheEnd);
  const { id } = await butler.run("Go");
  butler.model.play(mainJob);

  const replies = await Promise.all(
    Array.from({ length: 10 }, () => butler.request("POST", `/tasks/${id}/replay`)),
  );

  expect(replies.map(({ status }) => status).toSorted((a, b) => a - b)).toEqual([202, ...Array(9).fill(409)]);
  expect((await butler.settled(id)).runs).toHaveLength(2);
  expect(butler.model.calls).toHaveLength(1);
});

test("replaying a running, completed, superseded or never started task is a 409 that says why", async () => {
  butler.model.play({ butler: [badKey(), say("Done"), hang()] });
  const superseded = await butler.run("One");
  const { sessionId } = superseded;
  const completed = await butler.run({ input: "Two", sessionId });
  const running = await butler.start({ input: "Three", sessionId });
  const dropped = await butler.post(`/tasks/${(await butler.start({ input: "Four", sessionId })).id}/cancel`);

  const replies = await Promise.all(
    [running, completed, superseded, dropped].map(({ id }) => butler.request("POST", `/tasks/${id}/replay`)),
  );

  expect(replies).toMatchObject(
    ["is running", "is completed", "superseded", "before it started"].map((why) => ({
      status: 409,
      body: { code: "not_replayable", detail: expect.stringContaining(why) },
    })),
  );
  await butler.post(`/tasks/${running.id}/cancel`);
});

test("a queue that a failure held goes on after the replay", async () => {
  butler.model.play({
    butler: [
      () => until(async () => (await butler.get("/tasks?status=queued")).items.length).then(badKey),
      say("One"),
      say("Two"),
    ],
  });
  const first = await butler.start("One");
  const second = await butler.start({ input: "Two", sessionId: first.sessionId });
  await butler.settled(first.id);

  expect((await replay(first.id)).output).toBe("One");
  expect((await butler.settled(second.id)).output).toBe("Two");
});

test("POST /tasks/replay replays what an outage broke, one after another, and says what it skipped", async () => {
  const since = new Date().toISOString();
  butler.model.play(({ request }) =>
    request === "Other cause" ? badKey() : request === "Moved on" ? say("Done") : overloaded(),
  );
  const [a, b, c, superseded, dismissed] = [
    await butler.run("A"),
    await butler.run("B"),
    await butler.run("C"),
    await butler.run("D"),
    await butler.run("E"),
  ];
  await butler.run("Other cause");
  await butler.run({ input: "Moved on", sessionId: superseded!.sessionId });
  await butler.post(`/tasks/${dismissed!.id}/cancel`);
  butler.model.play(() => say("Back"));
  const expected = {
    replayed: [a, b, c].map((task) => ({ id: task!.id })),
    skipped: [
      { id: superseded!.id, reason: expect.stringContaining("superseded") },
      { id: dismissed!.id, reason: expect.stringContaining("cancelled") },
    ],
  };

  expect(
    await butler.post("/tasks/replay", { errorCode: "provider_down", since, dryRun: true }),
  ).toMatchObject(expected);
  expect((await butler.get(`/tasks/${a!.id}`)).status).toBe("failed");
  const askedAt = Date.now();
  expect(await butler.post("/tasks/replay", { errorCode: "provider_down", since })).toMatchObject(expected);

  expect(
    (await Promise.all([a, b, c].map((task) => butler.settled(task!.id)))).map(({ output }) => output),
  ).toEqual(["Back", "Back", "Back"]);
  expect(butler.model.calls.find(({ request }) => request === "C")!.at - askedAt).toBeGreaterThanOrEqual(800);
});

test("a task that began on a real model is not finished by the demo model", async () => {
  butler.model.play({ butler: [delegate("research", "Look")], research: [badKey()] });
  const { id } = await butler.run("Go");
  await butler.restart({ env: { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined } });

  expect(await replay(id)).toMatchObject({ status: "failed", error: { code: "no_provider" } });
  await butler.restart();
});
