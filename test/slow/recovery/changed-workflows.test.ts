/** A server is restarted with workflow code that can't replay what it was running. */
import { readFileSync } from "node:fs";
import { Worker } from "@temporalio/worker";
import { briefOf, meeting } from "../../support/council";
import { ask, type Call, delegate, hang, say, spawn, together } from "../../support/model";
import { useButler } from "../../support/server";
import { gate, until } from "../../support/wait";

const toml = { recovery: { reconcileEvery: "100ms" } };
const butler = useButler({ toml });

const createWorker = Worker.create.bind(Worker);
afterEach(() => jest.restoreAllMocks());

interface Change {
  /** Of the SDK's own text in the bundle, so that it holds for any workflow that we write. */
  edit: [string | RegExp, string];
  activityPrefix?: string;
}

let version = 0;
const TYPE_LOOKUP = "const workflowFn = mod[activator.info.workflowType];";
const withoutTypes = (when: string): Change => ({
  edit: [TYPE_LOOKUP, `const workflowFn = ${when} ? undefined : mod[activator.info.workflowType];`],
});

const CHANGES = {
  "other commands": (): Change => ({ edit: [/\bactivity: 1,/, `activity: ${++version}001,`] }),
  "renamed activities"(): Change {
    const activityPrefix = `v${++version}_`;
    return {
      activityPrefix,
      edit: [
        /(scheduleActivity: \{[^}]*?)activityType,/,
        `$1activityType: "${activityPrefix}" + activityType,`,
      ],
    };
  },
  "removed workflow types": (): Change => withoutTypes(`activator.info.startTime < ${Date.now()}`),
};

async function upgradeTo({ edit, activityPrefix = "" }: Change, more = {}) {
  jest.spyOn(Worker, "create").mockImplementation((options: any) => {
    const before = readFileSync(options.workflowBundle.codePath, "utf8");
    const code = before.replace(...edit);
    if (code === before) throw new Error(`The bundle has no ${edit[0]}.`);
    const activities = Object.entries(options.activities).map(([name, run]) => [activityPrefix + name, run]);
    return createWorker({ ...options, workflowBundle: { code }, activities: Object.fromEntries(activities) });
  });
  await butler.restart({ toml: { ...toml, ...more } });
}

const answer = ({ id, pending }, given: object) =>
  butler.post(`/tasks/${id}/answers`, { requestId: pending[0].id, ...given });

/** Approves whatever it asks. */
const ended = (id: string) =>
  until(async () => {
    const task = await butler.get(`/tasks/${id}`);
    if (task.pending[0]?.kind === "approval") await answer(task, { approved: true });
    return task.endedAt && task;
  }, 50_000);

const noneIsOpen = () =>
  until(async () => {
    const query = `TaskQueue = '${butler.database.name}' and ExecutionStatus = 'Running'`;
    return (await butler.temporal().workflow.count(query)).count === 0;
  });

const RESTARTED = { outcome: "restarted", error: { code: "workflow_changed" } };
const ONE_RESTART = { status: "completed", runs: [RESTARTED, { cause: "restart", outcome: "completed" }] };
const isSpeech = ({ request }: Call) => /^\{"form"/m.test(request);
const finishedCalls = () => butler.model.calls.filter(({ aborted }) => !aborted);

test.each(Object.keys(CHANGES))(
  "with %s, a sleeping lead, a child in a call, a council and a firing go on, and no finished call is made twice",
  async (change) => {
    await butler.restart();
    let isUpgraded = false;
    const speak = meeting({
      position: ({ you }) => (you.opposition && !isUpgraded ? { raw: hang() } : undefined),
    });
    butler.model.play((made) => {
      const { agent, request, turn, news } = made;
      if (isSpeech(made)) return speak(made);
      if (agent === "research") return isUpgraded ? say("Found") : hang();
      if (agent === "code" || request === "Fire") return say("Done");
      if (turn > 1) return say(news.join());
      return request === "Ask" ? ask("Where?") : together(delegate("research", "A"), delegate("code", "B"));
    });
    const seats = ["HR", "Finance", "Critic"].map((role) => ({ role }));
    const [asking, delegating, council] = await Promise.all([
      butler.run("Ask"),
      butler.start("Delegate"),
      butler.post("/councils", { topic: "Leave", seats, autoApprove: true }),
    ]);
    const heldCalls = () => butler.model.calls.filter(({ open }) => open);
    const isHeld = (made: Call) =>
      made.agent === "research" ||
      (isSpeech(made) && briefOf(made).form === "position" && briefOf(made).you.opposition);
    await until(() => heldCalls().filter(isHeld).length === 2);

    // With no worker, the firing is left as the old version began it.
    await butler.restart({ toml }, { api: true, worker: false });
    const schedule = await butler.post("/schedules", { input: "Fire", at: "2090-01-01T00:00" });
    const [{ dueAt }] = await butler.db.query<any>(
      `update schedules set next_at = date_trunc('second', now()) where id = $1 returning next_at as "dueAt"`,
      [schedule.id],
    );
    await beginFiring({ scheduleId: schedule.id, dueAt });

    isUpgraded = true;
    await upgradeTo(CHANGES[change]());
    expect(await ended(delegating.id)).toMatchObject({
      ...ONE_RESTART,
      output: expect.stringMatching(/Found[^]*Done/),
    });
    expect(await ended(council.id)).toMatchObject(ONE_RESTART);
    expect(await butler.get(`/tasks/${asking.id}`)).toMatchObject({
      pending: asking.pending,
      runs: [{ run: 1 }],
    });
    await answer(asking, { text: "Kyoto" });
    expect(await ended(asking.id)).toMatchObject({ ...ONE_RESTART, output: "Kyoto" });
    const fired = await until(async () => (await butler.get(`/schedules/${schedule.id}`)).lastTaskId);
    expect(await ended(fired)).toMatchObject({ output: "Done" });

    const made = finishedCalls().map(({ agent, request, turn }) => `${agent} ${request} ${turn}`);
    expect(made).toEqual([...new Set(made)]);
    expect(butler.model.calls.filter(({ aborted }) => aborted)).toHaveLength(2);
    expect(await butler.db.query("select from messages where marker = 'recovery'")).toEqual([]);
    await noneIsOpen();
  },
  120_000,
);

/** Acts as the worker of a version whose firing began with an activity that is gone. */
async function beginFiring(firing: { scheduleId: string; dueAt: string }) {
  const { workflow, workflowService: service } = butler.temporal();
  const taskQueue = { name: butler.database.name };
  const workflowId = `schedule-${firing.scheduleId}`;
  const { eagerWorkflowTask } = await service.startWorkflowExecution({
    namespace: "default",
    requestId: firing.scheduleId,
    workflowId,
    workflowType: { name: "scheduleWorkflow" },
    taskQueue,
    input: { payloads: [workflow.options.loadedDataConverter.payloadConverter.toPayload(firing)] },
    requestEagerExecution: true,
  });
  const activity = { activityId: "1", activityType: { name: "gone" }, taskQueue };
  await service.respondWorkflowTaskCompleted({
    namespace: "default",
    taskToken: eagerWorkflowTask!.taskToken,
    commands: [
      {
        commandType: 1,
        scheduleActivityTaskCommandAttributes: { ...activity, startToCloseTimeout: { seconds: 3600 as any } },
      },
    ],
  });
}

test("the new run waits for a call that a sibling has in flight", async () => {
  await butler.restart();
  const slow = gate();
  butler.model.play({
    butler: [together(spawn("research", "A"), ask("Where?")), say("Early"), say("Done")],
    research: [hang(), { text: "Found", hold: slow.opened }],
  });
  const task = await butler.run("Go");
  await until(() => butler.model.callsOf("research").length === 1);
  await upgradeTo(CHANGES["other commands"]());
  await until(() => butler.model.callsOf("research").length === 2);

  await answer(task, { text: "Kyoto" });
  // A second try of the lead's workflow begins only after the first has failed, and many passes have seen that.
  const lead = butler.temporal().workflow.getHandle(`task-${task.id}`);
  await until(async () => {
    const { events } = await lead.fetchHistory();
    const failures = events!.filter((event) => event.workflowTaskFailedEventAttributes);
    return failures.length >= 3 || (await butler.get(`/tasks/${task.id}`)).runs.length > 1;
  });
  slow.open();

  expect(await ended(task.id)).toMatchObject(ONE_RESTART);
  expect(butler.model.callsOf("research").map(({ aborted }) => aborted)).toEqual([true, false]);
});

test("a question that expires after the upgrade gets no more time", async () => {
  await butler.restart({ toml: { ...toml, tasks: { answerWithin: "3s" } } });
  butler.model.play({ butler: [ask("Where?"), ({ news }) => say(news.join())] });
  const { id } = await butler.run("Go");

  await upgradeTo(CHANGES["other commands"]());

  expect(await ended(id)).toMatchObject({ ...ONE_RESTART, output: expect.stringContaining("expired") });
});

test("with workflow code that is itself broken, a task fails after three new runs, and can be replayed", async () => {
  butler.model.play({ butler: say("Done") });
  await upgradeTo(withoutTypes("true"));

  const { id } = await butler.start("Go");

  expect(await ended(id)).toMatchObject({
    error: { code: "internal_error", message: expect.stringContaining("no such function") },
    runs: [RESTARTED, RESTARTED, RESTARTED, { outcome: "failed" }],
  });
  expect(butler.logs.splice(0).map(({ msg }) => msg)).toContain("The workflow code can't run a task");
  jest.restoreAllMocks();
  await butler.restart();
  expect(await butler.post(`/tasks/${id}/replay?wait=50`)).toMatchObject({ output: "Done" });
  await noneIsOpen();
});
