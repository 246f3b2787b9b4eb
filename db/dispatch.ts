/** What Postgres knows that Temporal has yet to be told. */
import type { AgentRef } from "../domain/workflow";
import type { Fence } from "./fence";
import type { Queryable } from "./pool";

export interface UnstartedRun extends AgentRef {
  userId: string;
  sessionId: string;
  assistant: string;
  title: string;
  delayMs: number;
}

/** Of the session that `taskId` is in, or of all sessions. */
export function listUnstartedRuns(db: Queryable, taskId?: string): Promise<UnstartedRun[]> {
  return db.query(
    `select t.id as "agentId", r.run, t.user_id as "userId", t.session_id as "sessionId", t.agent as assistant, t.input as title,
       greatest(ceil(extract(epoch from r.not_before - clock_timestamp()) * 1000), 0) as "delayMs"
     from task_runs r join tasks t on t.id = r.task_id
     where r.temporal_run_id is null and r.ended_at is null and t.cancel_requested_at is null
       ${taskId ? "and t.session_id = (select session_id from tasks where id = $1)" : ""}
     order by r.started_at limit 500`,
    taskId ? [taskId] : [],
  );
}

export function listWakesDue(db: Queryable, taskId?: string): Promise<AgentRef[]> {
  return db.query(
    `select a.id as "agentId", t.run from agent_spawn_records a join tasks t on t.id = a.task_id
     where a.status in ('running', 'waiting') and a.wake_due and ($1::uuid is null or a.task_id = $1)`,
    [taskId],
  );
}

export function listOverdueCancels(db: Queryable, afterMs: number): Promise<AgentRef[]> {
  return db.query(
    `select id as "agentId", run from tasks
     where status in ('running', 'waiting') and cancel_requested_at < now() - $1 * interval '1 ms'`,
    [afterMs],
  );
}

/** The agents whose workflows should be running. */
export function listStartedAgents(db: Queryable): Promise<Fence[]> {
  return db.query(
    `select a.id as "agentId", t.run, a.temporal_run_id as "temporalRunId"
     from agent_spawn_records a join tasks t on t.id = a.task_id
     where a.status in ('running', 'waiting') and a.temporal_run_id is not null`,
  );
}

export interface AgentRun {
  run: number;
  temporalRunId: string | null;
  /** A completed agent's workflow ends by itself, however long its last step takes to reach Temporal. */
  mayRun: boolean;
  endedMsAgo: number | null;
}

export async function findAgentRun(db: Queryable, agentId: string): Promise<AgentRun | undefined> {
  const rows = await db.query<AgentRun>(
    `select t.run, a.temporal_run_id as "temporalRunId", a.status in ('running', 'waiting', 'completed') as "mayRun",
       extract(epoch from clock_timestamp() - a.ended_at) * 1000 as "endedMsAgo"
     from agent_spawn_records a join tasks t on t.id = a.task_id where a.id = $1`,
    [agentId],
  );
  return rows[0];
}
