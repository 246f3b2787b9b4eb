import { ask, call, delegate, hang, mainJob, overloaded, say, together } from "../../support/model";
import { useButler } from "../../support/server";
import { until } from "../../support/wait";

const prices = {
  "openai/priced": { input: 0, output: 1000 },
  "openai/cached": { input: 10, output: 20, cachedInput: 1 },
};
const butler = useButler({ toml: { prices, limits: { maxRepeats: 1000 } } });

const idle = () => call("idle");
const capOf = ({ body }) => body.max_completion_tokens ?? body.max_tokens;
/** Uses every output token that it is allowed. */
const greedy = (made) => ({ ...idle(), usage: { input: 100, output: capOf(made) } });

test.each([
  ["maxModelCalls", "model_calls"],
  ["maxTokens", "tokens"],
  ["maxCostUsd", "cost"],
  ["dailyCostUsd", "daily_cost"],
  ["dailyModelCalls", "daily_calls"],
  ["maxActiveTime", "time"],
])("%s of zero means that no model is called", async (limit, brake) => {
  butler.model.play(mainJob);
  const task = await butler.run({ input: "Go", limits: { [limit]: brake === "time" ? "0s" : 0 } });

  expect(task).toMatchObject({
    status: "completed",
    stoppedBy: brake,
    output: expect.stringContaining(limit),
  });
  expect(butler.model.calls).toEqual([]);
});

test("the last attempt gets only what is left of the cost budget", async () => {
  butler.model.play(greedy);
  const task = await butler.run({
    input: "Go",
    model: "openai/priced",
    limits: { maxCostUsd: 2.5, maxOutputTokens: 1000 },
  });

  expect(butler.model.calls.map(capOf)).toEqual([1000, 1000, 500]);
  expect(task).toMatchObject({ status: "completed", stoppedBy: "cost", usage: { costUsd: 2.5 } });
});

test("a model with no known price is still held by tokens", async () => {
  butler.model.play(greedy);
  const task = await butler.run({
    input: "Go",
    model: "openai/unheard-of",
    limits: { maxTokens: 20_000, maxOutputTokens: 4000 },
  });

  expect(task).toMatchObject({ stoppedBy: "tokens", usage: { costUsd: 0 } });
  expect(butler.model.calls.reduce((sum, made) => sum + 100 + capOf(made), 0)).toBeLessThanOrEqual(20_000);
  expect(butler.model.calls.length).toBeGreaterThanOrEqual(4);
});

test("cached tokens have their own price, and do not count against maxTokens", async () => {
  butler.model.play({ butler: { text: "Done", usage: { input: 1000, cached: 900, output: 50 } } });

  const own = await butler.run({ input: "Go", model: "openai/cached" });
  const listed = await butler.run({ input: "Go", model: "openai/gpt-6.1-sol" });

  expect(own).toMatchObject({
    usage: { inputTokens: 1000, cachedTokens: 900, costUsd: 0.0029 },
    charged: { tokens: 150 },
  });
  expect(listed.usage.costUsd).toBeCloseTo((100 * 2 + 900 * 0.1 + 50 * 10) / 1e6, 10);
});

test("a rejected attempt costs nothing, and one without usage is estimated but not reported", async () => {
  butler.model.play({ butler: [overloaded(), { text: "word ".repeat(300), usage: null }] });
  const task = await butler.run({ input: "Go", model: "openai/priced" });

  expect(task.usage).toEqual({
    modelCalls: 2,
    inputTokens: 0,
    outputTokens: 0,
    cachedTokens: 0,
    costUsd: 0,
    unpricedCalls: 0,
  });
  expect(task.charged.costUsd).toBeGreaterThan(0.3);
  expect(task.charged.costUsd).toBeLessThan(0.6);
});

test("assistants stop at 90%, which leaves the Butler room to answer", async () => {
  butler.model.play(({ agent, turn, news }) => {
    if (agent !== "butler") return { ...idle(), text: `Note ${turn}` };
    return turn === 1 ? delegate("research", "Never stop") : say(`My own answer, from: ${news[0]}`);
  });

  const task = await butler.run({ input: "Go", limits: { maxModelCalls: 10 } });

  expect(butler.model.callsOf("research")).toHaveLength(8);
  expect(task).toMatchObject({
    status: "completed",
    stoppedBy: "model_calls",
    output: expect.stringMatching(/^My own answer[^]*Note 8/),
  });
});

test("an attempt waits while only other reservations are in its way", async () => {
  let mostAtOnce = 0;
  butler.model.play(async (made) => {
    mostAtOnce = Math.max(mostAtOnce, butler.model.calls.filter(({ open }) => open).length);
    // The first assistant's call stays open until another has been told to wait.
    if (butler.model.calls.length === 2) await until(isAnyoneWaitingForBudget);
    return mainJob(made);
  });

  const task = await butler.run({
    input: "Go",
    model: "openai/priced",
    limits: { maxCostUsd: 2, maxOutputTokens: 1000 },
  });

  expect(task).toMatchObject({ status: "completed", stoppedBy: null, usage: { modelCalls: 5 } });
  expect(mostAtOnce).toBe(1);
});

async function isAnyoneWaitingForBudget() {
  const started = await butler.db.query(
    "select id from agent_spawn_records where depth = 1 and status = 'running' and temporal_run_id is not null",
  );
  const described = await Promise.all(
    started.map(({ id }) => butler.temporal().workflow.getHandle(`agent-${id}-run1`).describe()),
  );
  return described.some(({ raw }) =>
    raw.pendingActivities?.[0]?.lastFailure?.message?.includes("cost budget"),
  );
}

test("when tool_calls is spent, no model is called again, and the next message goes on with a new budget", async () => {
  butler.model.play({
    butler: [together(delegate("research", "Look"), idle(), idle()), say("Going on")],
    research: [say("A finding")],
  });

  const task = await butler.run({ input: "Go", limits: { maxToolCalls: 2 } });
  expect(task).toMatchObject({ status: "completed", stoppedBy: "tool_calls" });
  expect(butler.model.callsOf("butler")).toHaveLength(1);

  expect(await butler.run({ input: "Go on", sessionId: task.sessionId })).toMatchObject({
    output: "Going on",
    stoppedBy: null,
  });
  expect(butler.model.calls.at(-1)!.body.messages[2].content).toBe(task.output);
});

test("when the time is up, the call in flight is aborted", async () => {
  butler.model.play({ butler: [delegate("research", "Look"), hang("Hmm")], research: [say("A finding")] });
  const task = await butler.run({ input: "Go", limits: { maxActiveTime: "3s" } });

  expect(task).toMatchObject({
    status: "completed",
    stoppedBy: "time",
    output: expect.stringContaining("A finding"),
  });
  await until(() => butler.model.calls.at(-1)!.aborted);
});

test("time spent waiting for a person does not count", async () => {
  butler.model.play({ butler: [ask("Which city?"), say("Done")] });
  const { id, pending } = await butler.run({ input: "Go", limits: { maxActiveTime: "2s" } });
  await until(
    async () =>
      (await butler.db.query("select from requests where created_at < now() - interval '2.1 s'")).length,
  );

  const task = await butler.post(`/tasks/${id}/answers?wait=30`, {
    requestId: pending[0]!.id,
    text: "Kyoto",
  });
  expect(task).toMatchObject({ output: "Done", stoppedBy: null });
});

test("the daily budget is shared by all of a user's tasks", async () => {
  const [{ model_calls: used }] = (await butler.db.query(
    "select model_calls from daily_budgets order by day desc",
  )) as any;
  butler.model.play(() => say("Done"));

  const tasks = await Promise.all(
    [1, 2, 3, 4, 5].map(() => butler.run({ input: "Go", limits: { dailyModelCalls: used + 2 } })),
  );

  expect(butler.model.calls).toHaveLength(2);
  expect(tasks.filter(({ stoppedBy }) => stoppedBy === "daily_calls")).toHaveLength(3);
});

test("/metrics agrees with the tasks", async () => {
  const text: string = await butler.get("/metrics");
  const sum = (pattern: string) =>
    [...text.matchAll(new RegExp(`^${pattern}\\S* (\\S+)$`, "gm"))].reduce(
      (total, [, value]) => total + Number(value),
      0,
    );
  const { items } = await butler.get("/tasks?limit=200");
  const total = (field: string) => items.reduce((all, { usage }) => all + usage[field], 0);

  expect(sum('butler_tokens_total\\S*kind="output"')).toBe(total("outputTokens"));
  expect(sum("butler_cost_usd_total")).toBeCloseTo(total("costUsd"), 9);
  expect(sum("butler_model_calls_total")).toBe(total("modelCalls"));
  expect(sum("butler_task_duration_seconds_count")).toBe(items.length);
  expect(sum('butler_task_duration_seconds_bucket\\S*le="\\+Inf"')).toBe(items.length);
  expect(sum('butler_brake_refusals_total\\{brake="daily_calls"')).toBe(
    items.filter(({ stoppedBy }) => stoppedBy === "daily_calls").length,
  );
  expect(text).toMatch(/^butler_running_agents 0$/m);
});

test.each([
  [{ maxRounds: -1 }, "limits.maxRounds: must not be negative"],
  [{ maxAgents: 1.5 }, "limits.maxAgents: must be a whole number"],
  [{ maxRound: 1 }, "limits.maxRound: unknown key"],
  [{ maxDepth: 3 }, "limits.maxDepth: is above the server's limit of 2"],
  [{ maxCostUsd: 5.01 }, "limits.maxCostUsd: is above the server's limit of 5"],
  [{ maxActiveTime: "2h" }, "limits.maxActiveTime: is above the server's limit of 1 hour"],
  [{ maxActiveTime: 60 }, "limits.maxActiveTime: must be a duration"],
])("the limits %j are a 400 that names the field", async (limits, detail) => {
  expect(await butler.request("POST", "/tasks", { input: "Go", limits })).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining(detail) },
  });
});
