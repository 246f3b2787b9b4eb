import { TestWorkflowEnvironment } from "@temporalio/testing";
import { badKey, say } from "../../support/model";
import { useButler } from "../../support/server";
import { gate, until } from "../../support/wait";

const butler = useButler();

const times = <T>(count: number, make: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const echo = ({ request }) => say(`Re: ${request}`);

test("POST /tasks answers 202, and ?wait answers 200 once the task has ended", async () => {
  const answer = gate();
  butler.model.play({ butler: { text: "Done", hold: answer.opened } });

  const accepted = await butler.request("POST", "/tasks?wait=0.05", { input: "Go", metadata: { ticket: 7 } });
  expect(accepted).toMatchObject({
    status: 202,
    body: { status: "running", output: null, metadata: { ticket: 7 } },
  });
  const waited = butler.request("GET", `${accepted.headers.get("location")}?wait=30`);
  answer.open();

  expect(await waited).toMatchObject({ status: 200, body: { status: "completed", output: "Done" } });
  expect((await butler.request("POST", "/tasks?wait=30", { input: "Go" })).status).toBe(200);
});

test("twenty parallel requests with one Idempotency-Key make one task, which never runs again", async () => {
  butler.model.play(echo);
  const post = (body) => butler.request("POST", "/tasks?wait=30", body, { "idempotency-key": "order-1" });

  const replies = await times(20, () => post({ input: "Once", metadata: { a: 1, b: 2 } }));
  const later = await post({ metadata: { b: 2, a: 1 }, input: "Once" });

  expect(new Set([...replies, later].map(({ body }) => body.id)).size).toBe(1);
  expect(later.body).toMatchObject({ status: "completed", output: "Re: Once" });
  expect(butler.model.calls).toHaveLength(1);
  expect(await post({ input: "Something else" })).toMatchObject({
    status: 422,
    body: { code: "idempotency_key_reused" },
  });
});

test("starting a finished task's workflow again calls no model and changes nothing", async () => {
  butler.model.play(echo);
  const task = await butler.run("Once");
  await butler.temporal().workflow.getHandle(`task-${task.id}`).result();
  const env = await TestWorkflowEnvironment.createFromExistingServer({
    address: process.env.TEST_TEMPORAL_ADDRESS,
  });

  const again = env.client.workflow.execute("taskWorkflow", {
    workflowId: `task-${task.id}`,
    taskQueue: butler.database.name,
    args: [{ agentId: task.id, run: 1, assistant: "butler", summary: "Once" }],
  });

  await expect(again.finally(() => env.teardown())).rejects.toThrow();
  expect(await butler.get(`/tasks/${task.id}`)).toEqual(task);
  expect(butler.model.calls).toHaveLength(1);
});

test("of ten parallel requests with ifBusy reject, an idle session takes one", async () => {
  butler.model.play(echo);
  const { sessionId } = await butler.run("First");
  const answer = gate();
  butler.model.play({ butler: { text: "Done", hold: answer.opened } });

  const replies = await times(10, () =>
    butler.request("POST", "/tasks", { input: "Me", sessionId, ifBusy: "reject" }),
  );
  answer.open();

  expect(replies.filter(({ body }) => body.code === "session_busy").map(({ status }) => status)).toEqual(
    Array(9).fill(409),
  );
  expect((await butler.settled(replies.find(({ status }) => status === 202)!.body.id)).status).toBe(
    "completed",
  );
});

test("parallel messages to one session run one at a time, in the order in which they were accepted", async () => {
  let mostAtOnce = 0;
  butler.model.play((made) => {
    mostAtOnce = Math.max(mostAtOnce, butler.model.calls.filter(({ open }) => open).length);
    return echo(made);
  });
  const { sessionId } = await butler.run("First");

  const tasks = await times(8, (index) => butler.run({ input: `Message ${index}`, sessionId }));

  expect(tasks.map(({ status }) => status)).toEqual(Array(8).fill("completed"));
  expect(mostAtOnce).toBe(1);
  const accepted = (await butler.get(`/tasks?sessionId=${sessionId}`)).items
    .map(({ input }) => input)
    .toReversed();
  expect(butler.model.calls.map(({ request }) => request)).toEqual(accepted);
  expect(butler.model.calls.at(-1)!.body.messages).toHaveLength(1 + 8 * 2 + 1);
});

test("a failure that needs an operator holds the queue until a new message", async () => {
  const fail = gate();
  butler.model.play({ butler: [() => fail.opened.then(badKey), echo, echo] });
  const first = await butler.start("First");
  const second = await butler.start({ input: "Second", sessionId: first.sessionId });
  fail.open();

  expect((await butler.settled(first.id)).status).toBe("failed");
  expect((await butler.get(`/tasks/${second.id}`)).status).toBe("queued");
  await butler.run({ input: "Third", sessionId: first.sessionId });
  expect(butler.model.calls.map(({ request }) => request)).toEqual(["First", "Second", "Third"]);
});

test("lists come in pages that neither skip nor repeat", async () => {
  butler.model.play(echo);
  await times(3, () => butler.run("More"));

  for (const list of ["/tasks", "/sessions"]) {
    const ids: string[] = [];
    let cursor = "";
    await until(async () => {
      const page = await butler.get(`${list}?limit=2${cursor}`);
      ids.push(...page.items.map(({ id }) => id));
      cursor = `&cursor=${page.nextCursor}`;
      return page.nextCursor === null;
    });
    expect(ids).toEqual((await butler.get(`${list}?limit=200`)).items.map(({ id }) => id));
    expect(ids.length).toBeGreaterThan(2);
  }
});
