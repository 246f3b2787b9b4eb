import { setTimeout as sleep } from "node:timers/promises";
import { type Call, mainJob } from "../support/model";
import { CLIENTS, type Cluster } from "./cluster";
import type { Plan, Victim } from "./plan";

export interface Outcome {
  /** With the events that each task's client received, over however many connections. */
  tasks: { input: string; id?: string; events: any[] }[];
  kills: { victim: Victim; at: number }[];
  seconds: number;
}

/** With no model call for this long, whatever is unfinished counts as stuck. */
const STUCK_MS = 90_000;
const RETRY_MS = 250;

export const stepOf = ({ request, agent, turn }: Pick<Call, "request" | "agent" | "turn">) =>
  `${request}, ${agent}, turn ${turn}`;

export async function run(cluster: Cluster, plan: Plan): Promise<Outcome> {
  const { api, model } = cluster;
  const startedAt = Date.now();
  const tasks: Outcome["tasks"] = Array.from({ length: plan.tasks }, (_, n) => ({
    input: `job ${n + 1}`,
    events: [],
  }));
  const kills: Outcome["kills"] = [];
  model.play((made) => ({ ...mainJob(made), hold: sleep(plan.replyMs(stepOf(made))) }));

  /** As a careful client does: the same key until it is answered, and the stream from the last id it saw. */
  async function goOn(task: Outcome["tasks"][number]) {
    const { input, events } = task;
    task.id ??= (await api.request("POST", "/tasks", { input }, { "idempotency-key": input })).body.id;
    if (task.id) for await (const event of api.events(task.id, events.at(-1)?.id)) events.push(event);
  }
  const hasEnded = ({ events }) => /^task\.(completed|failed|cancelled)$/.test(events.at(-1)?.type);

  const queue = tasks.values();
  async function client() {
    for (const task of queue) {
      // However fast the machine is, the run outlasts its kills.
      while (task === tasks.at(-1) && kills.length < plan.kills.length) await sleep(RETRY_MS);
      while (!hasEnded(task)) {
        await goOn(task).catch(() => {});
        if (!hasEnded(task)) await sleep(RETRY_MS);
      }
    }
  }

  let isOver = false;
  async function killer() {
    for (const { victim, afterCall } of plan.kills) {
      while (!isOver && model.calls.length < afterCall) await sleep(10);
      if (isOver) return;
      await cluster.kill(victim, () => {
        kills.push({ victim, at: Date.now() });
        const seconds = ((Date.now() - startedAt) / 1000).toFixed(1).padStart(6);
        console.log(`${seconds} s  killed ${victim.padEnd(8)}  ${tasks.filter(hasEnded).length} tasks done`);
      });
    }
  }
  async function stuck() {
    while (Date.now() - (model.calls.at(-1)?.at ?? startedAt) < STUCK_MS) await sleep(1000);
  }

  const working = Promise.race([Promise.all(Array.from({ length: CLIENTS }, client)), stuck()]);
  await Promise.all([working.then(() => (isOver = true)), killer()]);
  return { tasks, kills, seconds: (Date.now() - startedAt) / 1000 };
}
