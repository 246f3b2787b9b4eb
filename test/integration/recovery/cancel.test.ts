import { delegate, hang, mainJob, say, spawn, together, wait } from "../../support/model";
import { useButler } from "../../support/server";
import { gate, until } from "../../support/wait";

const butler = useButler();

const cancel = (id: string) => butler.post(`/tasks/${id}/cancel`);
const statusInTemporal = async (workflowId: string) =>
  (await butler.temporal().workflow.getHandle(workflowId).describe()).status.name;

test("a cancel stops the whole tree, aborts its requests and keeps the partial results; the session goes on", async () => {
  butler.model.play({
    butler: [together(delegate("research", "Quick"), delegate("code", "Slow")), say("Next answer")],
    research: [say("A finding")],
    code: [together(spawn("project", "Slower"), wait())],
    project: [hang("Working")],
  });
  const { id, sessionId } = await butler.start("Go");
  await until(
    async () =>
      butler.model.callsOf("project").length && (await butler.audit(id)).agents[1].status === "completed",
  );

  expect(await cancel(id)).toMatchObject({
    status: "cancelled",
    error: null,
    runs: [{ outcome: "cancelled" }],
  });

  await until(() => butler.model.callsOf("project")[0]!.aborted);
  await until(async () => (await statusInTemporal(`task-${id}`)) !== "RUNNING");
  expect(await statusInTemporal(`agent-${id}.1-1.1-0-run1`)).not.toBe("RUNNING");
  expect((await butler.audit(id)).agents.map(({ status }) => status)).toEqual([
    "cancelled",
    "completed",
    "cancelled",
    "cancelled",
  ]);
  expect(await butler.steps(id)).toContainEqual(
    expect.objectContaining({ kind: "tool", output: { text: "A finding", isError: false } }),
  );
  expect((await butler.run({ input: "Go on", sessionId })).output).toBe("Next answer");
  expect(butler.model.calls.at(-1)!.body.messages[2].content).toMatch(/cancelled[^]*A finding/);
});

test("cancelling twice is harmless, a cancelled task can be replayed, and a completed one stays completed", async () => {
  butler.model.play((made) => (made.agent === "code" ? hang() : mainJob(made)));
  const { id } = await butler.start("Go");
  await until(
    async () => (await butler.audit(id)).agents.filter(({ status }) => status === "completed").length === 2,
  );

  const [first, second] = await Promise.all([cancel(id), cancel(id)]);
  expect([first.status, second, await cancel(id)]).toEqual(["cancelled", first, first]);
  butler.model.play(mainJob);

  expect((await butler.post(`/tasks/${id}/replay?wait=50`)).status).toBe("completed");
  expect(butler.model.calls.map(({ agent }) => agent)).toEqual(["code", "butler"]);
  expect((await cancel(id)).status).toBe("completed");
});

test("a cancel that races with completion leaves one consistent ending", async () => {
  for (let round = 0; round < 12; round++) {
    const answer = gate();
    butler.model.play({ butler: { text: "Done", hold: answer.opened } });
    const { id, sessionId } = await butler.start("Go");
    await until(() => butler.model.calls.length);

    answer.open();
    for (let head = 0; head < round; head++) await butler.get("/healthz");
    const task = await cancel(id);

    const endings = (await butler.allEvents(id)).filter(({ type }) =>
      /^task\.(completed|cancelled|failed)/.test(type),
    );
    expect(endings.map(({ type }) => type)).toEqual([`task.${task.status}`]);
    expect([
      ["completed", "Done", 2],
      ["cancelled", null, 1],
    ]).toContainEqual([
      task.status,
      task.output,
      (await butler.get(`/sessions/${sessionId}`)).messages.length,
    ]);
  }
});

test("cancelling the active task starts the next, and a cancelled queued task is never run", async () => {
  butler.model.play(({ request }) => (request === "One" ? hang() : say(`Re: ${request}`)));
  const { id, sessionId } = await butler.start("One");
  const two = await butler.start({ input: "Two", sessionId });
  const three = await butler.start({ input: "Three", sessionId });

  await cancel(two.id);
  await cancel(id);

  expect((await butler.settled(three.id)).output).toBe("Re: Three");
  expect(JSON.stringify(butler.model.calls.map(({ body }) => body))).not.toContain("Two");
});

test("a cancel works with no worker, and the task does not run when one is back", async () => {
  await butler.restart({}, { api: true, worker: false });
  butler.model.play(mainJob);
  const { id } = await butler.start("Go");

  expect((await cancel(id)).status).toBe("cancelled");

  await butler.restart();
  await until(async () => (await statusInTemporal(`task-${id}`)) !== "RUNNING");
  expect(butler.model.calls).toEqual([]);
});
