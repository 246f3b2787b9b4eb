import { randomUUID } from "node:crypto";
import { Client } from "pg";
import { failChild } from "../../../db/queries/agents";
import { closeOwnRun, closeRun, requestCancel } from "../../../db/queries/endings";
import { park, readMail, sendMessage } from "../../../db/queries/mail";
import { readJournal, recordResult, recordRetry, recordStop } from "../../../db/queries/steps";
import { recordTurn } from "../../../db/queries/turns";
import {
  admit,
  admitToolCalls,
  audit,
  CALL,
  childId,
  claimStep,
  counters,
  db,
  fenceOf,
  finishAgent,
  IN_FULL,
  LEASE_MS,
  newChild,
  newClaim,
  newTask,
  newTurn,
  newUser,
  openCall,
  reserve,
  settle,
  snapshot,
  useDatabase,
} from "../../support/sql";

useDatabase();

test.each([
  ["agents", { maxAgents: 0 }],
  ["concurrency", { maxConcurrent: 0 }],
])("a refusal by %s leaks nothing from the counters before it", async (brake, limits) => {
  const butler = await newTask(limits);
  const call = await openCall(butler);
  expect(await admit(call, "delegated")).toBe(brake);

  expect(await counters(butler)).toMatchObject({ rounds: 0, agents: 0, slots: 0 });
  expect(await db.query("select from agent_spawn_records where id = $1", [childId(call)])).toEqual([]);
  expect(await audit(butler, "rounds")).toMatchObject({ allowed: 0, refused: 0 });
  expect(await audit(butler, brake)).toMatchObject({ allowed: 0, refused: 1 });
});

test("a waiting child gives back its slot, and needs one to go on", async () => {
  const butler = await newTask({ maxConcurrent: 1 });
  const first = await newChild(butler);
  await park(db, first, "mail");
  const second = await newChild(butler);
  const claim = { ...newTurn(first), lease: randomUUID() };
  expect(await claimStep(db, claim, LEASE_MS)).toBe("no_slot");
  await finishAgent(db, newTurn(second), "Done");
  expect(await claimStep(db, claim, LEASE_MS)).toBe("claimed");
  expect(await counters(butler)).toMatchObject({ slots: 1 });
});

test("one user's full counter does not hold up another user", async () => {
  const user = await newUser();
  await newChild(await newTask({ maxConcurrent: 1 }, user));
  expect(await admit(await openCall(await newTask({ maxConcurrent: 1 }, user)))).toBe("concurrency");
  expect(await admit(await openCall(await newTask({ maxConcurrent: 1 })))).toBeNull();
});

test.each(["an older run", "another Temporal run"])("a write from %s changes nothing", async (writer) => {
  const butler = await newTask();
  const child = await newChild(butler);
  let call = await openCall(butler);
  let claim = await newClaim(butler);
  await reserve(claim);
  if (writer === "an older run") {
    // The new run has not yet written, so only the run number tells them apart.
    await closeRun(db, butler, { code: "run_lost", message: "Lost" });
  } else {
    const { temporalRunId } = await fenceOf(butler.agentId);
    [call, claim] = [
      { ...call, temporalRunId },
      { ...claim, temporalRunId },
    ];
  }
  const failure = { code: "internal", message: "Broke" };
  const before = await snapshot(butler);

  for (const write of [
    () => admit(call),
    () => sendMessage(db, call, child.agentId, "Hello"),
    () => admitToolCalls(db, newTurn(call), [CALL]),
    () => claimStep(db, { ...claim, lease: randomUUID() }, 0),
    () => reserve(claim),
    () => settle(claim),
    () => recordResult(db, call, { text: "Done", isError: false }),
    () => recordStop(db, claim, "cost"),
    () => recordRetry(db, claim, failure),
    () => readMail(db, call),
    () => park(db, call, "mail"),
    () => failChild(db, call, { childId: child.agentId, code: "internal_error", report: "Broke" }),
    () => finishAgent(db, claim, "Done"),
    () => closeOwnRun(db, call, failure),
  ]) {
    await expect(write()).rejects.toMatchObject({ code: "stale_run" });
  }
  expect(await snapshot(butler)).toEqual(before);
});

test("a try that was taken over learns that its reply is not the journal's", async () => {
  const slow = await newClaim(await newTask());
  const quick = { ...slow, lease: randomUUID() };
  await claimStep(db, quick, 0);
  const record = (claim, text) =>
    recordTurn(
      db,
      claim,
      { lease: claim.lease, input: [], reply: { text }, model: "m", rule: "default", bill: IN_FULL },
      { kind: "again" },
    );

  expect([await record(quick, "Quick"), await record(slow, "Slow")]).toEqual([{}, undefined]);
  expect(await readJournal(db, slow.agentId, slow.step, slow.step)).toMatchObject([
    { output: { text: "Quick" } },
  ]);
});

test("a task is admitted nothing once its cancel has been asked for", async () => {
  const butler = await newTask();
  const [call, claim] = [await openCall(butler), await newClaim(butler)];
  await requestCancel(db, butler.agentId);
  await expect(admit(call)).rejects.toMatchObject({ code: "task_closed" });
  await expect(reserve(claim)).rejects.toMatchObject({ code: "task_closed" });
});

test.each([
  ["ping_pong_count", "ping_pong_within_limit"],
  ["depth", "agent_spawn_records_depth_check"],
])("a direct UPDATE of %s past 5 is rejected", async (column, constraint) => {
  const child = await newChild(await newTask({ maxPingPong: 5 }));
  const set = (value) =>
    db.query(`update agent_spawn_records set ${column} = $2 where id = $1`, [child.agentId, value]);
  await set(5);
  await expect(set(6)).rejects.toMatchObject({ constraint });
});

test("a task can't be given a depth limit over 5", async () => {
  await expect(newTask({ maxDepth: 6 })).rejects.toMatchObject({
    constraint: "task_budgets_max_depth_check",
  });
});

test.each([
  [1, null],
  [0, "concurrency"],
])("an admission is one round trip, with room for %i", async (maxConcurrent, answer) => {
  const call = await openCall(await newTask({ maxConcurrent }));
  const sent = jest.spyOn(Client.prototype, "query");
  try {
    expect(await admit(call, "delegated")).toBe(answer);
    expect(sent).toHaveBeenCalledTimes(1);
  } finally {
    sent.mockRestore();
  }
});
