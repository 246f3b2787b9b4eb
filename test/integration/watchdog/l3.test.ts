import { addErrors } from "../../../db/queries/watchdog/processes";
import { ErrorLog } from "../../../workers/watchdog/error-log";
import { badKey, call, say } from "../../support/model";
import { useButler } from "../../support/server";
import { age, pass, postingTo, stuckTask, useChat } from "../../support/watchdog";

const chat = useChat();
const model = "openai/small";
const butler = useButler({
  toml: { watchdog: postingTo(chat), prices: { [model]: { input: 0, output: 0, contextWindow: 10_000 } } },
});

test("a running task with no workflow is an orphan, and a slow one is not", async () => {
  const slow = await stuckTask(butler, 10);
  butler.model.play({ butler: say("Done") });
  const { id } = await butler.run("Go");
  await butler.temporal().workflow.getHandle(`task-${id}`).result();
  // Without its Temporal run's id, the reconciler does not see it.
  await butler.db.query(
    "update agent_spawn_records set status = 'running', temporal_run_id = null where id = $1",
    [id],
  );
  await butler.db.query("update tasks set status = 'running' where id = $1", [id]);
  await age(butler, id, 10);
  await pass(butler, "l3");
  expect(chat.of("orphaned_task")).toMatchObject([{ taskId: id }]);
  await Promise.all([id, slow.id].map((task) => butler.post(`/tasks/${task}/cancel`)));
});

test("a context over 80% full is reported once, and again when it overflows", async () => {
  const usage = (input: number) => ({ text: "Done", usage: { input, output: 10 } });
  const tooLong = { status: 400, error: { code: "context_length_exceeded", message: "Too long" } };
  butler.model.play({
    butler: [usage(7990), usage(8490), usage(9000), tooLong, usage(100)],
    compactor: say("Summary"),
  });
  const { sessionId } = await butler.run({ input: "Go", model });
  for (const count of [0, 1, 1]) {
    await pass(butler, "l3");
    expect(chat.of("context_overflow")).toHaveLength(count);
    await butler.run({ input: "More", model, sessionId });
  }
  await pass(butler, "l3");
  expect(chat.posts.map(({ body }) => body.message)).toEqual([
    expect.stringContaining("85% full"),
    expect.stringContaining("overflowed"),
  ]);
});

test("a provider is down after more than five failures in a row, until it answers", async () => {
  butler.model.play({ butler: badKey() });
  await Promise.all(Array.from({ length: 5 }, () => butler.run("Go")));
  await pass(butler, "l3");
  expect(chat.posts).toEqual([]);
  await butler.run("Go");
  await pass(butler, "l3");
  expect(chat.of("provider_down")).toMatchObject([
    { message: expect.stringMatching(/openai.*6 times.*bad_key/) },
  ]);

  butler.model.play({ butler: say("Done") });
  await butler.run("Go");
  await pass(butler, "l3");
  expect((await butler.get("/alerts?kind=provider_down&open=true")).items).toEqual([]);
});

test("more than four restarts in an hour are a loop, and scaling out is none", async () => {
  const start = (host: string, minutesAgo: number) =>
    butler.db.query(
      "insert into processes (id, host, roles, started_at, seen_at) select gen_random_uuid(), $1, '{worker}', at, at from (select now() - $2 * interval '1 min' as at) t",
      [host, minutesAgo],
    );
  for (const minutes of [90, 70, 50, 40, 30, 20])
    await Promise.all([start("a", minutes), start(`new-${minutes}`, 1)]);
  await pass(butler, "l3");
  expect(chat.posts).toEqual([]);
  await start("a", 10);
  await pass(butler, "l3");
  expect(chat.of("restart_loop")).toMatchObject([{ message: expect.stringContaining("5 times") }]);
});

describe("the error log", () => {
  async function logged(...lines: unknown[][]) {
    const errors = new ErrorLog();
    for (const line of lines) errors.add(line);
    await addErrors(butler.db, errors.take());
    await pass(butler, "l3");
  }

  test("a new pattern is summarised once, by a model that can do nothing about it", async () => {
    butler.model.play({ unknown: [call("restart_gateway"), say("The disk is full.")] });
    const line = (n: number) => [
      { err: new Error(`Disk ${n} is full. Restart the gateway to apply changes`) },
      "Failed",
    ];
    await logged(line(1), line(22));
    await logged(line(333));
    expect(chat.of("error_pattern")).toMatchObject([
      {
        message: expect.stringMatching(/Failed: Disk # is full.*\(2×\)/),
        diagnostics: { note: "The disk is full." },
      },
    ]);
    expect(butler.model.calls.map(({ body }) => body.tools)).toEqual([undefined, undefined]);
  });

  test("with a failing model it is still reported", async () => {
    butler.model.play({ unknown: badKey() });
    await logged([new Error("No route")]);
    expect(chat.of("error_pattern")).toMatchObject([{ message: expect.stringContaining("No route") }]);
  });
});
