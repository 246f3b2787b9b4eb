import { randomUUID } from "node:crypto";
import { CANCELLED, closeRun } from "../../../db/queries/endings";
import { releaseStep } from "../../../db/queries/steps";
import {
  audit,
  claimStep,
  counters,
  db,
  IN_FULL,
  newChild,
  newClaim,
  newTask,
  openCalls,
  reserve,
  settle,
  useDatabase,
} from "../../support/sql";

useDatabase();

async function spendAll(agent) {
  for (let calls = 0; calls <= 10; calls++) {
    const claim = await newClaim(agent);
    const { verdict, brake } = await reserve(claim);
    if (verdict !== "go") return { calls, verdict, brake };
    await settle(claim);
  }
}

describe("assistants stop at 90% and the Butler gets the rest", () => {
  test.each([
    ["model_calls", { maxModelCalls: 10 }],
    ["tokens", { maxTokens: 2000 }],
    ["cost", { maxCostUsd: 20 }],
  ])("%s", async (brake, limits) => {
    const butler = await newTask(limits);
    expect(await spendAll(await newChild(butler))).toEqual({ calls: 9, verdict: "refused", brake });
    expect(await spendAll(butler)).toEqual({ calls: 1, verdict: "refused", brake });
  });

  test("tool_calls", async () => {
    const butler = await newTask({ maxToolCalls: 10 });
    // Starting the child was the first call.
    expect(await openCalls(await newChild(butler), 20)).toHaveLength(8);
    expect(await openCalls(butler, 20)).toHaveLength(1);
  });

  test("time", async () => {
    const butler = await newTask({ maxActiveTime: 3_600_000 });
    const child = await newChild(butler);
    await db.query("update task_budgets set active_ms = 3240000 where task_id = $1", [butler.agentId]);
    expect(await reserve(await newClaim(child))).toMatchObject({ verdict: "refused", brake: "time" });
    expect(await reserve(await newClaim(butler))).toMatchObject({ verdict: "go" });
  });
});

test("once the Butler is refused, no agent of the task calls a model", async () => {
  const butler = await newTask({ maxToolCalls: 1 });
  const child = await newChild(butler);
  await openCalls(butler, 1);
  expect(await reserve(await newClaim(child))).toMatchObject({ verdict: "refused", brake: "tool_calls" });
});

describe.each([
  ["tokens", { maxTokens: 280 }],
  ["cost", { maxCostUsd: 2.8 }],
  ["daily_cost", { dailyCostUsd: 2.8 }],
])("%s", (brake, limits) => {
  test("an attempt waits while only a reservation is in the way", async () => {
    const butler = await newTask(limits);
    const [first, second] = [await newClaim(butler), await newClaim(butler)];
    await reserve(first);
    expect(await reserve(second)).toMatchObject({ verdict: "wait", brake });
    expect(await counters(butler)).toMatchObject({
      model_calls: 1,
      daily_calls: 1,
      reserved_tokens: 200,
      spent: null,
    });
    expect(await audit(butler, brake)).toMatchObject({ allowed: 1, refused: 0 });

    await settle(first, { ...IN_FULL, chargedTokens: 50, chargedUsd: 0.5 });
    expect(await reserve(second)).toEqual({ verdict: "go", brake: null, maxOutputTokens: 100 });
  });

  test("the output is capped at what is left, and a bill above it is recorded", async () => {
    const butler = await newTask(limits);
    const [first, second] = [await newClaim(butler), await newClaim(butler)];
    await reserve(first);
    await settle(first, { ...IN_FULL, chargedTokens: 100, chargedUsd: 1 });
    expect(await reserve(second)).toEqual({ verdict: "go", brake, maxOutputTokens: 80 });
    await settle(second);
    expect(await counters(butler)).toMatchObject({ tokens: 300, cost_usd: 3, daily_usd: 3 });
  });
});

describe("a lost attempt is charged in full, once", () => {
  const charged = {
    tokens: 200,
    cost_usd: 2,
    daily_usd: 2,
    reserved_tokens: 0,
    reserved_usd: 0,
    daily_reserved_usd: 0,
  };

  test.each([
    ["when another try takes its step", (claim) => claimStep(db, { ...claim, lease: randomUUID() }, 0)],
    ["when its run is closed", (claim) => closeRun(db, claim, CANCELLED)],
    [
      "when its step was given up unsettled",
      async (claim) => {
        await releaseStep(db, claim);
        await closeRun(db, claim, CANCELLED);
      },
    ],
    [
      "when its step was given up unsettled and is tried again",
      async (claim) => {
        await releaseStep(db, claim);
        await claimStep(db, { ...claim, lease: randomUUID() }, 0);
      },
    ],
  ])("%s", async (_, lose) => {
    const claim = await newClaim(await newTask());
    await reserve(claim);
    await lose(claim);
    expect(await counters(claim)).toMatchObject(charged);
    await settle(claim, { ...IN_FULL, chargedTokens: 7 });
    expect(await counters(claim)).toMatchObject(charged);
  });
});

test("a try whose step was taken over may not call the model", async () => {
  const claim = await newClaim(await newTask());
  expect(await claimStep(db, { ...claim, lease: randomUUID() }, 0)).toBe("claimed");
  await expect(reserve(claim)).rejects.toMatchObject({ code: "lease_lost" });
  expect(await counters(claim)).toMatchObject({ model_calls: 0, reserved_tokens: 0 });
});
