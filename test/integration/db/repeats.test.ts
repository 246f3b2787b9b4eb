import { failChild } from "../../../db/queries/agents";
import { sendMessage } from "../../../db/queries/mail";
import {
  admit,
  admitToolCalls,
  audit,
  CALL,
  CONNECTIONS,
  counters,
  db,
  newChild,
  newClaim,
  newTask,
  newTurn,
  openCall,
  reserve,
  settle,
  times,
  useDatabase,
} from "../../support/sql";

useDatabase();

/** On every connection at the same moment, and once more afterwards. Returns the one answer that all got. */
async function repeat(send) {
  const answers = [...(await times(CONNECTIONS, send)), await send()];
  expect(answers).toEqual(Array(CONNECTIONS + 1).fill(answers[0]));
  return answers[0];
}

// With room for 10 a repeat could count again; with room for 1 it could be refused.
describe.each([
  { name: "an admission", limit: 10, used: 1 },
  { name: "the last admission that fits", limit: 1, used: 1 },
  { name: "a refusal", limit: 0, used: 0 },
])("$name, repeated, counts once", ({ limit, used }) => {
  const once = { allowed: used, refused: 1 - used };

  test.each([
    { kind: "spawned", brake: "concurrency", setting: "maxConcurrent" },
    { kind: "spawned", brake: "agents", setting: "maxAgents" },
    { kind: "delegated", brake: "rounds", setting: "maxRounds" },
  ] as const)("a $kind child, by $brake", async ({ kind, brake, setting }) => {
    const butler = await newTask({ [setting]: limit });
    const call = await openCall(butler);
    expect(await repeat(() => admit(call, kind))).toBe(used ? null : brake);
    expect(await counters(butler)).toMatchObject({
      slots: used,
      agents: used,
      rounds: kind === "delegated" ? used : 0,
    });
    expect(await audit(butler, brake)).toMatchObject(once);
  });

  test("a message", async () => {
    const butler = await newTask({ maxPingPong: limit });
    const child = await newChild(butler);
    const call = await openCall(butler);
    expect(await repeat(() => sendMessage(db, call, child.agentId, "Hello"))).toBe(used ? "sent" : "refused");
    expect(await counters(butler)).toMatchObject({ ping_pong: used });
    expect(await audit(butler, "ping_pong")).toMatchObject(once);
  });

  test("a tool call", async () => {
    const butler = await newTask({ maxToolCalls: limit });
    const turn = newTurn(butler);
    expect(await repeat(() => admitToolCalls(db, turn, [CALL]))).toBe(used);
    expect(await counters(butler)).toMatchObject({ tool_calls: used });
    expect(await audit(butler, "tool_calls")).toMatchObject(once);
  });

  test("a model attempt, and its settlement", async () => {
    const butler = await newTask({ maxModelCalls: limit });
    const claim = await newClaim(butler);
    expect(await repeat(() => reserve(claim))).toMatchObject({ verdict: used ? "go" : "refused" });
    expect(await counters(butler)).toMatchObject({
      model_calls: used,
      daily_calls: used,
      reserved_tokens: 200 * used,
    });
    expect(await audit(butler, "model_calls")).toMatchObject(once);

    await repeat(() => settle(claim));
    expect(await counters(butler)).toMatchObject({
      tokens: 200 * used,
      daily_usd: 2 * used,
      reserved_tokens: 0,
      daily_reserved_usd: 0,
    });
  });
});

test("a repeated ending frees one slot and reports once, and a refusal stands though there is room now", async () => {
  const butler = await newTask({ maxConcurrent: 2 });
  const [child] = await times(2, () => newChild(butler));
  const refused = await openCall(butler);
  expect(await admit(refused)).toBe("concurrency");

  await repeat(() =>
    failChild(db, butler, { childId: child.agentId, code: "internal_error", report: "Broke" }),
  );
  expect(await counters(butler)).toMatchObject({ slots: 1 });
  expect(await db.query("select from mail where to_agent = $1", [butler.agentId])).toHaveLength(1);
  expect(await admit(refused)).toBe("concurrency");
  expect(await admit(await openCall(butler))).toBeNull();
});
