/** A task and the council that it convened share one budget and one cancel. */
import { openCouncil } from "../../../db/queries/councils";
import { CANCELLED, closeRun, requestCancel } from "../../../db/queries/endings";
import { lockActiveAgent } from "../../../db/queries/fence";
import { newCouncil } from "../../../domain/council/schema";
import { councilSettings, toCharter } from "../../../domain/council/settings";
import { held, NOTHING } from "../../support/database";
import {
  all,
  count,
  counters,
  db,
  fenceOf,
  finishAgent,
  newChild,
  newClaim,
  newTask,
  newTurn,
  openCalls,
  reserve,
  settle,
  times,
  useDatabase,
} from "../../support/sql";

useDatabase();

const charter = toCharter(newCouncil.parse({ topic: "Leave" }), councilSettings.parse({}));

async function convene({ agentId: taskId }) {
  const [task] = await db.query(`select user_id as "userId", limits from tasks where id = $1`, [taskId]);
  const { userId, limits } = task!;
  return fenceOf((await openCouncil(db, { userId, limits, charter, by: { taskId, step: 2 } }))!);
}

const isCancelling = async ({ agentId }) =>
  (await db.query("select from tasks where id = $1 and cancel_requested_at is not null", [agentId])).length >
  0;

test("calls of both at once take turns in one budget, and nothing deadlocks", async () => {
  const task = await newTask({ maxModelCalls: 30 });
  const council = await convene(task);

  const verdicts = await times(60, async (i) => {
    const child = await newChild(i % 2 ? task : council);
    const claim = await newClaim(child);
    await db.query("select renew_leases($1)", [[claim.lease]]);
    const { verdict } = await reserve(claim);
    await settle(claim);
    await finishAgent(db, claim, "Done");
    return verdict;
  });

  expect(count(verdicts, "go")).toBe(27);
  expect(await counters(task)).toMatchObject({ model_calls: 27, tokens: 27 * 200, cost_usd: 27 * 2 });
  await all([task, council], (run) => closeRun(db, run, CANCELLED));
  expect(await held(db)).toMatchObject(NOTHING);
});

test.each([
  ["cost", { maxCostUsd: 2 }],
  ["tokens", { maxTokens: 200 }],
])(
  "the council waits for the task's reservation of %s, and is refused once it is spent",
  async (brake, limits) => {
    const task = await newTask(limits);
    const [first, second] = await all([task, await convene(task)], newClaim);
    await reserve(first);

    expect(await reserve(second)).toMatchObject({ verdict: "wait", brake });
    await settle(first);
    await finishAgent(db, first, "Done");
    expect(await reserve(second)).toMatchObject({ verdict: "refused", brake });
  },
);

test("tool calls and time are shared too, down a chain of started tasks", async () => {
  const task = await newTask({ maxToolCalls: 3 });
  const last = await convene(await convene(task));
  const claim = await newClaim(last);
  await db.query(
    "update task_budgets set active_ms = max_active_ms, time_counted_at = now() where task_id = $1",
    [task.agentId],
  );

  expect(await db.query("select verdict from renew_leases($1)", [[claim.lease]])).toEqual([
    { verdict: "overdue" },
  ]);
  expect((await counters(task)).active_ms).toBeGreaterThan(3_600_000);
  await openCalls(task, 2);
  expect(await openCalls(last, 2)).toHaveLength(1);
  expect(await counters(task)).toMatchObject({ tool_calls: 3 });
});

test.each([
  ["running", async () => {}],
  ["completed", (task) => finishAgent(db, newTurn(task), "Done")],
  ["failed", (task) => closeRun(db, task, { code: "bad_key", message: "No" })],
])("the cancel of a %s task reaches its council", async (_, end) => {
  const task = await newTask();
  const council = await convene(task);
  await end(task);
  expect(await isCancelling(council)).toBe(false);

  expect(await requestCancel(db, task.agentId)).toContainEqual({ agentId: council.agentId, run: 1 });
  await expect(newClaim(council)).rejects.toMatchObject({ code: "task_closed" });
});

test("a cancel that comes from Temporal reaches the council, and the council's own leaves the task alone", async () => {
  const [task, other] = [await newTask(), await newTask()];
  const council = await convene(task);
  await closeRun(db, task, CANCELLED);
  await requestCancel(db, (await convene(other)).agentId);

  expect(await all([council, other], isCancelling)).toEqual([true, false]);
});

test("no council starts once its task's cancel has been asked for", async () => {
  const task = await newTask();
  await requestCancel(db, task.agentId);

  await expect(convene(task)).rejects.toMatchObject({ code: "task_closed" });
});

test("whoever writes to the council holds the lock of the task that pays", async () => {
  const task = await newTask();
  const council = await convene(task);

  const unlocked = await db.transaction(async (tx) => {
    await lockActiveAgent(tx, council);
    return db.query("select from tasks where id = $1 for no key update skip locked", [task.agentId]);
  });

  expect(unlocked).toEqual([]);
});
