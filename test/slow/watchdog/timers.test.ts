/** The watchdog as a server runs it: its own loops and Schedules, with nothing backdated. */
import { setTimeout as sleep } from "node:timers/promises";
import { pino } from "pino";
import { parseSettings } from "../../../domain/settings";
import { startServer } from "../../../server";
import { ask, call, hang, mainJob, overloaded, say } from "../../support/model";
import { environmentFor, useButler } from "../../support/server";
import { until } from "../../support/wait";
import { deleteSchedules, postingTo, useChat } from "../../support/watchdog";

const chat = useChat();
const watchdog = postingTo(chat, {
  l1Every: "200ms",
  l2Every: "1s",
  l3Every: "1s",
  unansweredAfter: "4s",
  promiseAfter: "300ms",
  needsAnswerAfter: "300ms",
  heartbeatStaleAfter: "7s",
  stuckAfter: "4s",
  killAfter: "5s",
});

describe("with short timers", () => {
  afterAll(() => deleteSchedules(butler));
  const toml = { watchdog, tasks: { retryProviderFor: "0" }, recovery: { replayEvery: "0" } };
  const butler = useButler({ watchdog: true, toml });

  async function afterPasses(...layers: string[]) {
    for (let round = 0; round < 2; round++) {
      const now = new Date().toISOString();
      await until(async () =>
        (await butler.get("/watchdog")).layers.every(
          ({ layer, lastRanAt }) => !layers.includes(layer) || lastRanAt > now,
        ),
      );
    }
  }
  const kindsOf = (id: string) => chat.about(id).map(({ kind }) => kind);

  test("a healthy system, with an answer that streams for longer than killAfter, costs and says nothing", async () => {
    async function* slowly() {
      for (let word = 0; word < 65; word++) yield await sleep(100, "word ");
    }
    butler.model.play((made) => (made.request === "Write" ? { more: slowly() } : mainJob(made)));
    const tasks = await Promise.all([butler.run("Go"), butler.run("Write")]);
    await afterPasses("l1", "l2", "l3");

    expect(tasks).toMatchObject([
      { status: "completed" },
      { output: expect.stringMatching(/^(word ?){65}$/) },
    ]);
    expect(butler.model.calls).toHaveLength(5 + 1);
    expect([chat.posts, (await butler.get("/alerts")).items]).toEqual([[], []]);
  });

  test("each trouble reaches the webhook once, across two servers and a restart", async () => {
    const env = environmentFor(butler.database.url, butler.model);
    const second = await startServer({
      settings: parseSettings({ ...toml, temporal: { taskQueue: butler.database.name } }, env),
      env,
      log: pino({ level: "silent" }),
      say: () => {},
      roles: { api: true, worker: true, watchdog: true },
    });
    try {
      const replies = {
        hang: hang(),
        ask: ask("Where?"),
        promise: say("Be right back."),
        fail: overloaded(),
        spend: call("idle"),
      };
      butler.model.play(({ request }) => replies[request] ?? say("I can't."));
      const tasks = await Promise.all(
        Object.keys(replies).map((input) =>
          butler.start({ input, limits: input === "spend" ? { maxModelCalls: 1 } : {} }),
        ),
      );
      butler.services().log.error("The disk is full");
      butler.logs.length = 0;
      await until(() => chat.about(tasks[0]!.id).some(({ message }) => message.includes("has been stopped")));
      await butler.post(`/tasks/${tasks[0]!.id}/cancel`);
      await butler.restart();
      await afterPasses("l1");

      expect(new Set(kindsOf(tasks[0]!.id))).toEqual(new Set(["unanswered", "stuck_agent"]));
      expect(tasks.slice(1).map(({ id }) => kindsOf(id))).toEqual([
        ["needs_answer"],
        ["broken_promise"],
        ["recovery_exhausted"],
        ["budget_stopped"],
      ]);
      expect(chat.of("error_pattern")).toMatchObject([
        { message: expect.stringContaining("The disk is full") },
      ]);
      expect(new Set(chat.posts.map(({ body }) => body.id)).size).toBe(chat.posts.length);
      await butler.post(`/tasks/${tasks[1]!.id}/cancel`);
    } finally {
      await second.stop();
    }
  });

  test("with no worker, L1 says so, and that L2 is silent", async () => {
    await butler.restart(undefined, { api: true, worker: false });
    await until(() => chat.of("watchdog_silent").length);
    expect(chat.of("service_down")).toMatchObject([{ message: expect.stringContaining("Workers down") }]);
    await butler.restart();
    await until(async () => (await butler.get("/alerts?kind=watchdog_silent&open=false")).items.length);
    expect((await butler.get("/alerts?kind=service_down&open=true")).items).toEqual([]);
  });
});
