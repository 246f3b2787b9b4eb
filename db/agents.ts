import type { Form } from "../domain/council/forms";
import type { Limits } from "../domain/limits";
import type { JsonObject } from "../domain/model";
import type { EscalatingBrake } from "../domain/refusals";
import type { Roster } from "../domain/roster";
import type { Routing } from "../domain/routing";
import type { Result } from "../domain/stopped-answer";
import { plain } from "../domain/text";
import { FENCE, type Fence, fenceValues, type StepKey, stepValues } from "./fence";
import { type Db, json, one, type Queryable } from "./pool";

export interface Agent {
  id: string;
  taskId: string;
  sessionId: string;
  userId: string;
  timeZone: string;
  /** What the tools of a root agent other than the Butler need to know. */
  context: unknown;
  parentId: string | null;
  kind: "root" | NewChild["kind"];
  /** For a council's speaker: the model of its seat, and the form of its reply. */
  speaking: { model: string; form: Form } | null;
  outputSchema: JsonObject | null;
  interactive: boolean;
  limits: Limits;
  assistant: string;
  /** The user's message, or the parent's instruction. */
  request: string;
  createdAt: string;
  requestedModel: string | null;
  roster: Roster | null;
  routing: Routing | null;
}

/** An agent whose task has settled its prompts, tools and models. */
export interface ReadyAgent extends Agent {
  roster: Roster;
  routing: Routing;
}

export async function getAgent(db: Queryable, agentId: string): Promise<Agent> {
  const { call, ...agent } = await one<Agent & { call: { arguments: Agent["speaking"] } | null }>(
    db,
    `select a.id, a.task_id as "taskId", t.session_id as "sessionId", t.user_id as "userId", t.context, t.interactive, t.limits,
       case when a.depth = 0 then t.output_schema end as "outputSchema",
       (select input from steps where agent_id = a.parent_id and step = a.call_step and a.kind = 'seat') as call,
       (select time_zone from users where id = t.user_id) as "timeZone",
       a.parent_id as "parentId", a.kind, a.assistant,
       coalesce(a.instruction, t.input) as request, a.created_at as "createdAt", t.model as "requestedModel", r.body as roster, t.routing
     from agent_spawn_records a join tasks t on t.id = a.task_id left join rosters r on r.hash = t.roster_hash where a.id = $1`,
    [agentId],
  );
  return { ...agent, speaking: call?.arguments ?? null };
}

export interface NewChild {
  id: string;
  kind: "delegated" | "spawned" | "seat";
  assistant: string;
  instruction: string;
}

/** One round trip. Returns the brake that refused the child, or null. */
export async function admitChild(
  db: Queryable,
  call: StepKey,
  child: NewChild,
): Promise<Exclude<EscalatingBrake, "ping_pong" | "repeats"> | null> {
  const { brake } = await one<{ brake: Exclude<EscalatingBrake, "ping_pong" | "repeats"> | null }>(
    db,
    `select admit_child(${FENCE}, $4, row($5, $6, $7, $8, $9)::child) as brake`,
    [
      ...stepValues(call),
      child.id,
      child.kind,
      child.assistant,
      json(child.instruction),
      plain(child.instruction),
    ],
  );
  return brake;
}

/** False if the agent has to wait for children or read mail first, in the step after `turn`. */
export async function finishAgent(
  db: Queryable,
  turn: StepKey,
  answer: string,
  truncated = false,
): Promise<boolean> {
  const { finished } = await one<{ finished: boolean }>(
    db,
    `select finish_agent(${FENCE}, $4, row('completed', $5, $6)::report, $7) as finished`,
    [...stepValues(turn), json(answer), plain(answer), truncated],
  );
  return finished;
}

export interface ChildFailure {
  childId: string;
  code: string;
  status: "failed" | "cancelled";
  report: string;
}

export async function failChild(
  db: Db,
  parent: Fence,
  { childId, code, status, report }: ChildFailure,
): Promise<void> {
  await db.query(`select end_child($4, row($5, $6, $7)::report, $8) from enter(${FENCE})`, [
    ...fenceValues(parent),
    childId,
    status,
    json(report),
    plain(report),
    code,
  ]);
}

export async function listUnfinishedChildren(db: Queryable, agentId: string): Promise<string[]> {
  const sql =
    "select id from agent_spawn_records where task_id = task_of($1) and parent_id = $1 and not finished";
  return (await db.query<{ id: string }>(sql, [agentId])).map(({ id }) => id);
}

export function listChildReports(db: Queryable, agentId: string): Promise<Result[]> {
  return db.query(
    `select assistant as source, report as text from agent_spawn_records
     where task_id = task_of($1) and parent_id = $1 and status = 'completed' order by seq`,
    [agentId],
  );
}
