import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { deliverDueAlerts } from "../../workers/outbox";
import { checkHealth } from "../../workers/watchdog/check-health";
import { hang } from "./model";
import type { Butler } from "./server";
import { until } from "./wait";

/** A chat service. It answers with the queued `refusals` first, and keeps only what it took. */
export function useChat() {
  const chat = {
    url: "",
    posts: [] as { path: string; body: any; at: number }[],
    refusals: [] as { status: number; headers?: Record<string, string> }[],
    about: (taskId: string) => chat.posts.map(({ body }) => body).filter((body) => body.taskId === taskId),
    of: (kind: string) => chat.posts.map(({ body }) => body).filter((body) => body.kind === kind),
  };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const refusal = chat.refusals.shift();
    if (!refusal) chat.posts.push({ path: request.url!, body, at: Date.now() });
    response.writeHead(refusal?.status ?? 200, refusal?.headers).end();
  });
  beforeAll(async () => {
    await once(server.listen(0, "127.0.0.1"), "listening");
    chat.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  });
  beforeEach(() => void (chat.posts.length = chat.refusals.length = 0));
  afterAll(() => once(server.close(), "close"));
  return chat;
}

/** `[watchdog]`, with a webhook whose port is known only once the chat listens. */
export const postingTo = (chat: { url: string }, settings: object = {}) => ({
  ...settings,
  get webhook() {
    return chat.url;
  },
});

/** Moves all that a task has done so far into the past. */
export async function age({ db }: Butler, taskId: string, minutes: number) {
  const back = (...columns: string[]) =>
    columns.map((name) => `${name} = ${name} - $2 * interval '1 min'`).join();
  for (const update of [
    `tasks set ${back("created_at", "ended_at")} where id = $1`,
    `task_runs set ${back("started_at", "not_before")} where task_id = $1`,
    `agent_spawn_records set ${back("created_at", "resumed_at", "ended_at")} where task_id = $1`,
    `steps set ${back("started_at", "ended_at", "progress_at")} where task_id = $1`,
    `requests set ${back("created_at", "closed_at")} where task_id = $1`,
    `mail set ${back("created_at")} where task_of(to_agent) = $1`,
  ])
    await db.query(`update ${update}`, [taskId, minutes]);
}

/** A task whose Butler has waited for its model for that long. */
export async function stuckTask(butler: Butler, minutes: number, others: object = {}, input = "Go") {
  butler.model.play({ butler: hang(), ...others });
  const task = await butler.start(input);
  await until(() => butler.model.callsOf("butler").length === 1);
  await age(butler, task.id, minutes);
  return task;
}

/** One pass of L1, for a server whose own watchdog is off. Returns the kinds that it found, by task. */
export async function passL1(butler: Butler, overrides: object = {}) {
  const services = butler.services();
  const { settings, db } = services;
  const deps = { ...services, settings: { ...settings, watchdog: { ...settings.watchdog, ...overrides } } };
  await db.query(
    "insert into processes (id, host, roles) values (gen_random_uuid(), random(), '{api,worker}')",
  );
  const findings = await checkHealth(deps, {});
  await deliverDueAlerts(deps);
  return (taskId: string) => findings.filter((found) => found.taskId === taskId).map(({ kind }) => kind);
}

/** One pass as its Schedule would start it. */
export async function pass(butler: Butler, layer: "l2" | "l3") {
  const taskQueue = butler.database.name;
  const options = { workflowId: `${taskQueue}-${layer}`, taskQueue, args: [layer] };
  const result = await butler.temporal().workflow.execute("watchdogWorkflow", options);
  await deliverDueAlerts(butler.services());
  return result;
}

export async function deleteSchedules(butler: Butler) {
  for (const layer of ["l2", "l3"])
    await butler.temporal().schedule.getHandle(`${butler.database.name}-watchdog-${layer}`).delete();
}
