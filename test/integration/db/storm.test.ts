import { randomUUID } from "node:crypto";
import fc from "fast-check";
import { failChild } from "../../../db/queries/agents";
import { CANCELLED, closeRun, requestCancel } from "../../../db/queries/endings";
import { park, sendMessage } from "../../../db/queries/mail";
import { renewLeases } from "../../../db/queries/steps";
import { recordTurn } from "../../../db/queries/turns";
import { held, NOTHING } from "../../support/database";
import {
  admit,
  all,
  childId,
  claimStep,
  db,
  fenceOf,
  finishAgent,
  IN_FULL,
  LEASE_MS,
  newTask,
  newTurn,
  newUser,
  openCall,
  reserve,
  settle,
  times,
  useDatabase,
} from "../../support/sql";

useDatabase();

const LIMITS = { maxConcurrent: 10, maxPingPong: 2, maxAgents: 8, maxDepth: 3, maxTokens: 3000 };
const parentOf = ({ agentId }) => agentId.replace(/\.[^.]*$/, "");

async function start(agent, team, kind) {
  const call = await openCall(agent);
  if (call && (await admit(call, kind)) === null) team.push(await fenceOf(childId(call)));
}

async function attempt(agent, settles: boolean) {
  const claim = { ...newTurn(agent), lease: randomUUID() };
  if ((await claimStep(db, claim, LEASE_MS)) !== "claimed") return;
  await reserve(claim);
  await renewLeases(db, [claim.lease]);
  if (settles) await settle(claim);
}

/** A whole turn, whose reply, bill and answer are one commit. */
async function answer(agent) {
  const claim = { ...newTurn(agent), lease: randomUUID() };
  if ((await claimStep(db, claim, LEASE_MS)) !== "claimed") return;
  await reserve(claim);
  const made = { lease: claim.lease, input: [], reply: {}, model: "m", rule: "default", bill: IN_FULL };
  await recordTurn(db, claim, made, { kind: "answer", text: "Done", truncated: false });
}

const MOVES = {
  answer: (agent, team) => agent !== team[0] && answer(agent),
  spawn: (agent, team) => start(agent, team, "spawned"),
  delegate: (agent, team) => start(agent, team, "delegated"),
  settle: (agent) => attempt(agent, true),
  abandon: (agent) => attempt(agent, false),
  send: async (agent) => sendMessage(db, await openCall(agent), parentOf(agent), "Hello"),
  park: (agent) => park(db, agent, "mail"),
  finish: (agent, team) => agent !== team[0] && finishAgent(db, newTurn(agent), "Done"),
  fail: (agent, [butler]) =>
    agent !== butler &&
    failChild(db, butler, { childId: agent.agentId, code: "internal_error", report: "Broke" }),
};

const ENDINGS = [
  answer,
  (butler) => requestCancel(db, butler.agentId),
  (butler) => closeRun(db, butler, { code: "internal", message: "Broke" }),
  (butler) => closeRun(db, butler, { code: "run_lost", message: "Lost" }),
  (butler) => finishAgent(db, newTurn(butler), "Done"),
];

/** Being too late is the only error allowed. A deadlock would be `database_unavailable`. */
async function play(move) {
  try {
    await move();
  } catch (error: any) {
    if (!["task_closed", "agent_finished", "stale_run", "lease_lost"].includes(error.code)) throw error;
  }
}

test("a storm of admissions, settlements, endings and cancels has no deadlock and leaves nothing held", async () => {
  const user = await newUser();
  const move = fc.tuple(fc.constantFrom(...Object.values(MOVES)), fc.nat());
  const script = fc.array(move, { minLength: 10, maxLength: 10 });

  // Ten lanes of tasks, so that some end while others are in full swing.
  await times(10, async (lane) => {
    for (let round = 0; round < 4; round++) {
      const butler = await newTask(LIMITS, user);
      const team = [butler];
      await all(fc.sample(script, { seed: lane * 4 + round, numRuns: 3 }), async (moves, i) => {
        for (const [act, pick] of moves) await play(() => act(team[pick % team.length], team));
        await play(() => ENDINGS[(lane + round + i) % ENDINGS.length](butler));
      });
      for (const run of [1, 2]) await closeRun(db, { ...butler, run }, CANCELLED);
    }
  });

  expect(await held(db)).toEqual(NOTHING);
  expect(
    await db.query("select task_id from events group by task_id having count(*) <> max(id) or min(id) <> 1"),
  ).toEqual([]);
  const [books] = await db.query(`select
    (select sum(charged_usd) from model_attempts) as charged, (select sum(cost_usd) from task_budgets) as tasks,
    (select sum(cost_usd) from daily_budgets) as daily, (select max(tokens) from task_budgets) as most_tokens,
    (select count(*) from model_attempts where outcome = 'lost') as lost, (select sum(agents) from task_budgets) as children`);
  expect(books).toMatchObject({ tasks: books.charged, daily: books.charged });
  expect(books.most_tokens).toBeLessThanOrEqual(LIMITS.maxTokens);
  expect(Math.min(books.lost, books.children)).toBeGreaterThan(10);
});
