import { held } from "../support/database";
import type { Call } from "../support/model";
import type { Cluster } from "./cluster";
import { CALLS_PER_TASK } from "./plan";
import { type Outcome, stepOf } from "./run";

interface Result {
  summary: string;
  faults: string[];
}

/** A request that was sent just before a kill may be read just after it. */
const IN_TRANSIT_MS = 250;

export async function check(cluster: Cluster, outcome: Outcome): Promise<Result[]> {
  return Promise.all([completed, calls, counters, streams].map((each) => each(cluster, outcome)));
}

async function completed({ db, crashed }: Cluster, { tasks, kills, seconds }: Outcome): Promise<Result> {
  const rows = await db.query("select input, status, output, error_code, run from tasks");
  const answerTo = (input: string) => `research on ${input} | code on ${input} | project on ${input}`;
  const wrong = rows.filter(
    ({ input, status, output }) => status !== "completed" || output !== answerTo(input),
  );
  return {
    summary: `${rows.length - wrong.length} of ${tasks.length} tasks completed with the right answer, through ${kills.length} kills in ${Math.round(seconds)} s`,
    faults: [
      ...wrong.map((row) => JSON.stringify(row)),
      ...(rows.length === tasks.length ? [] : [`${rows.length} tasks exist`]),
      ...crashed().map(({ output }) => `A process ended by itself: ${output.stderr.slice(-500)}`),
    ],
  };
}

/** Only the death of a worker excuses a second call: an outage of Postgres or Temporal does not. */
async function calls({ db, model }: Cluster, { tasks, kills }: Outcome): Promise<Result> {
  const journal = await db.query(`
    select t.input as request, a.assistant as agent, s.ended_at,
      row_number() over (partition by s.agent_id order by s.step) as turn
    from steps s join agent_spawn_records a on a.id = s.agent_id join tasks t on t.id = s.task_id
    where s.kind = 'model' and s.output is not null`);
  const journalledAt = new Map(journal.map((row) => [stepOf(row as Call), Date.parse(row.ended_at)]));
  const deaths = kills.filter(({ victim }) => victim === "worker" || victim === "server");
  const faults = [...model.faults];
  const latest = new Map<string, Call>();
  let inFlight = 0;

  for (const made of model.calls.toReversed()) {
    const step = stepOf(made);
    const next = latest.get(step);
    latest.set(step, made);
    const doneAt = journalledAt.get(step) ?? Infinity;
    const wasInFlight = deaths.some(({ at }) => made.at < at + IN_TRANSIT_MS && at < (next?.at ?? doneAt));
    if (wasInFlight) inFlight++;
    if (made.at > doneAt) faults.push(`${step}: called after it was journalled`);
    if (next && !wasInFlight) faults.push(`${step}: called again, though no worker died`);
  }
  if (journal.length !== latest.size || journal.length !== tasks.length * CALLS_PER_TASK)
    faults.push(`${latest.size} steps were called, and ${tasks.length * CALLS_PER_TASK} should have been`);
  return {
    summary: `${model.calls.length} model calls: ${journal.length} journalled, and ${model.calls.length - journal.length} repeated of the ${inFlight} in flight when a worker was killed`,
    faults,
  };
}

async function counters({ db }: Cluster): Promise<Result> {
  const twice = await db.query(`select task_id from task_budgets b where agents <> 3 or tool_calls <> 3
    or (select sum(used) from round_counters where scope_id = b.round_scope_id) <> 3
    or model_calls <> (select count(*) from model_attempts where task_id = b.task_id)`);
  return {
    summary: "no slot, reservation or lease is held, and no brake counted twice",
    faults: [
      ...Object.entries((await held(db))!).flatMap(([name, count]) =>
        count === 0 ? [] : [`${name}: ${String(count)}`],
      ),
      ...twice.map(({ task_id }) => `task ${task_id} has wrong counts`),
    ],
  };
}

async function streams(_cluster: Cluster, { tasks }: Outcome): Promise<Result> {
  const faults = tasks.flatMap(({ input, events }) => {
    if (events.some(({ id }, index) => id !== index + 1))
      return [`${input}: ids ${events.map(({ id }) => id).join()}`];
    const last = events.at(-1);
    if (last?.type !== "task.completed") return [`${input}: ends with ${last?.type}`];
    const kept = events.slice(events.findLastIndex(({ type }) => type === "text.reset") + 1);
    const text = kept.flatMap((event) => (event.type === "text.delta" ? [event.text] : [])).join("");
    return text === last.output ? [] : [`${input}: streamed "${text}"`];
  });
  const count = tasks.reduce((sum, { events }) => sum + events.length, 0);
  return { summary: `${count} events were received live, with no gap or repeat in any stream`, faults };
}
