/**
 * test/histories holds workflows as released versions ran them. If one stops replaying, an upgrade moves such tasks to
 * new runs: add its file to OUTDATED. To add histories for new paths, run this file with RECORD=name.
 */
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { WorkflowHandle } from "@temporalio/client";
import { historyToJSON } from "@temporalio/common/lib/proto-utils";
import { Worker } from "@temporalio/worker";
import { CEILINGS } from "../../../domain/brakes/limits";
import { MAX_SPEECHES } from "../../../domain/council/settings";
import { WORKFLOW_BUNDLE } from "../../../workers/worker/bundle";
import { meeting } from "../../support/council";
import { ask, badKey, call, delegate, hang, say, send, spawn, together, wait } from "../../support/model";
import { createPlace } from "../../support/process";
import { useButler } from "../../support/server";
import { until } from "../../support/wait";
import { stuckTask } from "../../support/watchdog";

const butler = useButler({ toml: { limits: { maxRounds: 200, maxAgents: 200 } } });

const FOLDER = path.join(__dirname, "..", "..", "histories");
/** The files that today's workflows are known not to replay. */
const OUTDATED = ["v1-council.json"];
const options = { workflowBundle: { codePath: WORKFLOW_BUNDLE } };
const tooLong = { status: 400, error: { code: "context_length_exceeded", message: "Too long" } };

async function historyOf(handle: WorkflowHandle) {
  await handle.result().catch(() => {});
  return { workflowId: handle.workflowId, history: await handle.fetchHistory() };
}

function startL2() {
  const start = { workflowId: "butler-watchdog-l2", taskQueue: butler.database.name, args: ["l2"] };
  return butler.temporal().workflow.start("watchdogWorkflow", start);
}

async function historiesOf(id: string) {
  const { agents } = await butler.audit(id);
  return Promise.all(
    agents.map(async (agent) => {
      const handle = butler
        .temporal()
        .workflow.getHandle(agent.depth === 0 ? `task-${id}` : `agent-${agent.id}-run1`);
      return historyOf(handle);
    }),
  );
}

/** Each gives a task's id, or the handle of a workflow that is no task. */
const SCENARIOS: Record<string, () => Promise<string | WorkflowHandle>> = {
  async delegation() {
    butler.model.play({
      butler: [
        together(delegate("research", "A"), delegate("research", "B"), delegate("code", "C")),
        say("Done"),
      ],
      research: say("Found"),
      code: tooLong,
    });
    return (await butler.run("Go")).id;
  },
  async messages() {
    butler.model.play(({ agent, turn, request }) => {
      if (agent === "butler") return turn === 1 ? together(spawn("research", "A"), wait()) : say("Done");
      return turn === 1 ? together(send("parent", request), wait()) : say("Found");
    });
    return (await butler.run("Go")).id;
  },
  async question() {
    butler.model.play({ butler: [ask("Where?"), say("Done")] });
    const { id, pending } = await butler.run("Go");
    await butler.post(`/tasks/${id}/answers`, { requestId: pending[0]!.id, text: "Kyoto" });
    return id;
  },
  async failure() {
    butler.model.play({
      butler: [together(delegate("research", "A"), delegate("code", "B"))],
      research: badKey(),
      code: hang(),
    });
    return (await butler.run("Go")).id;
  },
  async cancel() {
    butler.model.play({ butler: [delegate("research", "A")], research: hang() });
    const { id } = await butler.start("Go");
    await until(() => butler.model.calls.length === 2);
    await butler.post(`/tasks/${id}/cancel`);
    return id;
  },
  async council() {
    // The opposition's first agent fails, and its substitute speaks.
    const faults = [{ raw: tooLong }];
    butler.model.play(meeting({ position: ({ you }) => (you.opposition ? faults.pop() : undefined) }));
    const seats = ["HR", "Finance", "Critic"].map((role) => ({ role }));
    let task = await butler.post("/councils?wait=50", { topic: "Leave", seats, mode: "vote" });
    while (task.status === "waiting")
      task = await butler.post(`/tasks/${task.id}/answers?wait=50`, {
        requestId: task.pending[0].id,
        approved: true,
      });
    expect(task.status).toBe("completed");
    return butler.temporal().workflow.getHandle(`task-${task.id}`);
  },
  watchdog: startL2,
  async schedule() {
    butler.model.play({ butler: say("Done") });
    const { id, nextAt } = await butler.post("/schedules", { input: "Go", at: "2090-01-01T00:00" });
    const args = [{ scheduleId: id, dueAt: nextAt }];
    const start = { workflowId: `schedule-${id}`, taskQueue: butler.database.name, args };
    const handle = await butler.temporal().workflow.start("scheduleWorkflow", start);
    await butler.settled(await handle.result());
    return handle;
  },
  async tool() {
    // The monitor's prompt starts with its whitelist, so the scripted model knows no name for it.
    const { id } = await stuckTask(butler, 16, { unknown: [call("list_sessions"), say("HEARTBEAT_OK")] });
    await (await startL2()).result();
    await butler.post(`/tasks/${id}/cancel`);
    const [monitor] = await butler.db.query("select id from tasks where agent = 'monitor'");
    return butler.temporal().workflow.getHandle(`task-${monitor!.id}`);
  },
};

async function findStranded(histories) {
  const stranded: string[] = [];
  for await (const { workflowId, error } of Worker.runReplayHistories(options, histories))
    if (error) stranded.push(`${workflowId}: ${error.message}`);
  return stranded;
}

(process.env.RECORD ? test : test.skip).each(Object.keys(SCENARIOS))(
  "records %s (only with RECORD=name)",
  async (name) => {
    const ran = await SCENARIOS[name]!();
    const histories = typeof ran === "string" ? await historiesOf(ran) : [await historyOf(ran)];
    const anonymous = (key, value) =>
      key === "identity"
        ? "worker"
        : key === "stackTrace" || key === "normalName"
          ? ""
          : key === "taskQueue"
            ? { name: "butler" }
            : value;
    const saved = histories.map(({ workflowId, history }) => ({
      workflowId,
      history: JSON.parse(historyToJSON(history), anonymous),
    }));
    expect(await findStranded(saved)).toEqual([]);
    writeFileSync(path.join(FOLDER, `${process.env.RECORD}-${name}.json`), `${JSON.stringify(saved)}\n`);
  },
);

test("every workflow has a committed history, and all but the outdated ones replay", async () => {
  const historiesIn = (file: string) => JSON.parse(readFileSync(path.join(FOLDER, file), "utf8"));
  const current = readdirSync(FOLDER)
    .filter((file) => !OUTDATED.includes(file))
    .flatMap(historiesIn);
  const types = current.map(
    ({ history }) => history.events[0].workflowExecutionStartedEventAttributes.workflowType.name,
  );

  expect(await findStranded(current)).toEqual([]);
  expect(new Set(types)).toEqual(new Set(Object.keys(require("../../../workflows"))));
});

test("replay-check passes on open workflows of this version, and names one that another version wrote", async () => {
  butler.model.play({ butler: ask("Where?") });
  const { id } = await butler.run("Go");
  const { name: taskQueue } = butler.database;
  const client = butler.temporal();
  const isListed = (queue: string) =>
    until(
      async () =>
        (await client.workflow.count(`TaskQueue = '${queue}' and ExecutionStatus = 'Running'`)).count === 1,
    );
  const check = async (queue: string) => {
    await isListed(queue);
    const place = createPlace(
      { temporal: { taskQueue: queue } },
      { TEMPORAL_ADDRESS: process.env.TEST_TEMPORAL_ADDRESS },
    );
    return place.butler(["replay-check"]).exited.finally(() => place.close());
  };
  expect(await check(taskQueue)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("All 1 open workflows"),
  });
  await butler.post(`/tasks/${id}/cancel`);

  // Acts as a worker whose task workflow begins with a timer.
  const other = `other-${randomUUID()}`;
  const args = [{ agentId: id, run: 1, assistant: "butler", summary: "Go" }];
  const handle = await client.workflow.start("taskWorkflow", { workflowId: other, taskQueue: other, args });
  const { taskToken } = await client.withDeadline(Date.now() + 30_000, () =>
    client.workflowService.pollWorkflowTaskQueue({
      namespace: "default",
      taskQueue: { name: other },
    }),
  );
  const timer = {
    commandType: 3,
    startTimerCommandAttributes: { timerId: "1", startToFireTimeout: { seconds: 3600 as any } },
  };
  await client.workflowService.respondWorkflowTaskCompleted({
    namespace: "default",
    taskToken,
    commands: [timer],
  });

  expect(await check(other)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(new RegExp(`${other}[^]*1 of 1 open workflows would be stranded`)),
  });
  await handle.terminate();
});

test("at the largest settings, the busiest history stays under half of Temporal's limits", async () => {
  const measure = async (script) => {
    butler.model.play(script);
    const [{ history, workflowId }] = await historiesOf(
      (await butler.run({ input: "Go", interactive: false })).id,
    );
    return {
      events: history.events.length,
      bytes: (await butler.temporal().workflow.getHandle(workflowId).describe()).historySize!,
    };
  };
  const each = async (reply, times = 5) => {
    const [more, fewer] = [
      await measure(({ agent, turn }) => (agent === "butler" && turn <= times ? reply : say("Done"))),
      await measure(() => say("Done")),
    ];
    return { events: (more.events - fewer.events) / times, bytes: (more.bytes - fewer.bytes) / times };
  };
  const turn = await each({ calls: [{ name: "idle", arguments: {} }] });
  const turnWithWait = await each(wait());
  const turnWithChild = await each(delegate("research", "x".repeat(200)));
  const worst = (unit) =>
    CEILINGS.maxModelCalls * turn[unit] +
    CEILINGS.maxToolCalls * (turnWithWait[unit] - turn[unit]) +
    CEILINGS.maxAgents * (turnWithChild[unit] - turn[unit]);

  expect(worst("events")).toBeLessThan(51_200 / 2);
  expect(worst("bytes")).toBeLessThan(50e6 / 2);
});

test("the largest council's history holds only previews, and stays under half of Temporal's limits", async () => {
  const statement = "Verbose ".repeat(900);
  butler.model.play(meeting({ position: () => ({ statement }) }));
  // Three seats, a challenge and a summary make the most moves for each speech.
  const { id } = await butler.post("/councils?wait=50", { topic: "Leave", autoApprove: true });
  const handle = butler.temporal().workflow.getHandle(`task-${id}`);
  const { history } = await historyOf(handle);
  const scale = MAX_SPEECHES / butler.model.calls.length;
  const payloads = [...historyToJSON(history).matchAll(/"data": ?"(.*?)"/g)]
    .map(([, data]) => Buffer.from(data!, "base64"))
    .join();

  expect(history.events!.length * scale).toBeLessThan(51_200 / 2);
  expect((await handle.describe()).historySize! * scale).toBeLessThan(50e6 / 2);
  expect(payloads).toContain("takeBallot");
  expect(payloads).not.toContain(statement.slice(0, 250));
});
