/** Many tasks with the same trouble. The rows are planted and no worker runs, so nothing mends them. */
import { pino } from "pino";
import { acceptTask } from "../../../db/queries/accept";
import { createUser } from "../../../db/queries/users";
import { listAlerts } from "../../../db/queries/watchdog/alerts";
import { markAlive } from "../../../db/queries/watchdog/processes";
import type { Finding } from "../../../domain/contracts/alerts";
import { parseSettings } from "../../../domain/settings";
import { deliverDueAlerts } from "../../../workers/outbox";
import { checkHealth } from "../../../workers/watchdog/check-health";
import { checkSlowFaults } from "../../../workers/watchdog/check-slow-faults";
import { checkStuckAgents } from "../../../workers/watchdog/check-stuck-agents";
import { raiseAlerts } from "../../../workers/watchdog/raise-alerts";
import { createDatabase } from "../../support/database";
import { age, useChat } from "../../support/watchdog";

const chat = useChat();
let deps: any;
const hasModel = jest.fn(async () => false);
const tasks: { id: string; userId: string }[] = [];

beforeAll(async () => {
  const { db } = await createDatabase();
  const settings = parseSettings(
    { watchdog: { webhook: chat.url, followUp: false } },
    { BUTLER_HOME: "/nowhere" },
  );
  const ended = { describe: async () => ({ status: { name: "FAILED" } }) };
  deps = {
    db,
    settings,
    log: pino({ level: "silent" }),
    namespace: "default",
    client: { withDeadline: (_, call) => call(), workflow: { getHandle: () => ended } },
    dispatcher: { cancel: async () => {} },
    hasModel,
    contextWindowOf: () => undefined,
  };
  for (let n = 0; n < 12; n++) {
    const { id: userId } = await createUser(db, { name: `user-${n}` });
    const task = { userId, input: "Go", limits: settings.limits, interactive: true, metadata: {} };
    tasks.push({ userId, id: await acceptTask(db, { ...task, ifBusy: "enqueue" }) });
  }
});
beforeEach(() => deps.db.query("truncate alerts cascade"));
afterAll(() => deps.db.close());

const open = async (userId?: string) => (await listAlerts(deps.db, { open: true, limit: 50, userId })).items;
const messages = () => chat.posts.map(({ body }) => body.message);
const letDedupePass = () =>
  deps.db.query("update alerts set announced_at = announced_at - interval '21 min'");

/** The tasks from `from` up to `to` have the trouble. */
async function find(isLasting: boolean, from: number, to: number, ...others: Finding[]) {
  const same = { kind: "unanswered" as const, message: "One", trouble: "are late", isLasting };
  const findings = tasks.slice(from, to).map(({ id }) => ({ ...same, subject: id, taskId: id }));
  await raiseAlerts(deps, ["unanswered"], [...findings, ...others]);
  await deliverDueAlerts(deps);
}

describe.each([
  ["a trouble that lasts", true],
  ["a trouble that is announced once", false],
])("%s", (_, isLasting) => {
  test("is one alert from any number of servers, and stays that alert as tasks come and go", async () => {
    await Promise.all([1, 2, 3].map(() => find(isLasting, 0, 8)));
    const [summary] = await open();
    for (const [from, to] of [
      [0, 9],
      [1, 9],
      [6, 10],
    ] as const)
      await find(isLasting, from, to);

    expect(messages()).toEqual([
      `8 tasks are late. Among them: ${tasks[0]!.id}, ${tasks[1]!.id}, ${tasks[2]!.id}.`,
    ]);
    expect(await open()).toMatchObject([{ id: summary!.id, message: expect.stringMatching(/^4 tasks/) }]);
    expect(await open(tasks[7]!.userId)).toMatchObject([{ taskId: tasks[7]!.id, message: "One" }]);
    await find(isLasting, 0, 0);
    expect([await open(), await open(tasks[7]!.userId)]).toEqual([[], []]);
  });

  test("is an alert each for four tasks, and hides no task with another trouble", async () => {
    await find(isLasting, 0, 4);
    const { id } = tasks[11]!;
    await find(isLasting, 0, 11, {
      kind: "unanswered",
      subject: id,
      taskId: id,
      message: "Other",
      trouble: "failed",
      isLasting,
    });
    const summary = expect.stringMatching(isLasting ? /^11 tasks/ : /^7 tasks/);
    expect(messages()).toEqual([...Array(4).fill("One"), "Other", summary]);
  });

  test("leaves the last task an alert of its own, which is not sent as news", async () => {
    await find(isLasting, 0, 5);
    await find(isLasting, 4, 5);
    expect(await open()).toMatchObject([{ taskId: tasks[4]!.id }]);
    expect(messages()).toHaveLength(1);
  });
});

test("after dedupeFor, a summary of a trouble that lasts is sent again with its new count", async () => {
  await find(true, 0, 5);
  await letDedupePass();
  await find(true, 0, 7);
  const [first, ...later] = chat.posts.map(({ body }) => body);
  expect(later).toMatchObject([{ id: first.id, message: expect.stringMatching(/^7 tasks/) }]);
});

test("after dedupeFor, a task that came just after a summary is announced, and the others are not", async () => {
  await find(false, 0, 5);
  await find(false, 0, 6);
  for (let round = 0; round < 2; round++) {
    await letDedupePass();
    await find(false, 0, 6);
  }
  expect(chat.posts.map(({ body }) => body.taskId)).toEqual([undefined, tasks[5]!.id]);
});

test("in a mass stall each layer sends one alert, and the model is asked about three users", async () => {
  const { db } = deps;
  await markAlive(db, { id: crypto.randomUUID(), host: "here", roles: ["api", "worker"] });
  async function sentAfter(minutes: number, ...checks: ((...args: any[]) => Promise<unknown>)[]) {
    for (const { id } of tasks) await age(deps, id, minutes);
    for (const check of checks) await check(deps, {});
    await deliverDueAlerts(deps);
    return chat.posts.splice(0).map(({ body }) => `${body.kind}: ${body.message.split(".")[0]}`);
  }

  expect(await sentAfter(16, checkHealth, checkStuckAgents, checkSlowFaults)).toEqual([
    "unanswered: 12 tasks have made no progress",
    "stuck_agent: 12 tasks have a stuck agent",
    "orphaned_task: 12 tasks are running in Postgres, but have no workflow in Temporal",
  ]);
  expect(hasModel).toHaveBeenCalledTimes(3);
  expect(await db.query("select from mail where from_agent is null")).toHaveLength(12);
  expect(await sentAfter(15, checkStuckAgents)).toEqual([
    "stuck_agent: 12 tasks had a stuck agent, which has been stopped",
  ]);
  expect(await sentAfter(7, checkHealth)).toEqual(["unanswered: 12 tasks failed (stuck), and have no reply"]);

  await db.query("update tasks set status = 'completed', stopped_by = 'tokens'");
  await db.query("insert into promises (task_id, step, quote, within_ms) select id, 1, 'Soon', 0 from tasks");
  expect(await sentAfter(1, checkHealth)).toEqual([
    "budget_stopped: 12 tasks were stopped by the tokens budget (maxTokens)",
    "broken_promise: 12 tasks ended with a promise, and nothing followed",
  ]);
});
