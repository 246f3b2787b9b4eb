/** Postgres and Temporal share no transaction. Each pass mends what a crash or a person left between them. */
import type { Client } from "@temporalio/client";
import type { Logger } from "pino";
import { findAgentRun, listOverdueCancels, listStartedAgents } from "../db/dispatch";
import { CANCELLED, closeRun } from "../db/endings";
import type { Fence } from "../db/fence";
import type { Db } from "../db/pool";
import {
  agentOfWorkflow,
  CANCEL_PATIENCE_MS,
  type Failure,
  isRoot,
  taskIdOf,
  workflowIdOf,
} from "../domain/workflow";
import { CALL_DEADLINE_MS, type Dispatcher, ignoreNotFound } from "../temporal/dispatcher";

export interface ReconcilerDeps {
  db: Db;
  client: Client;
  dispatcher: Dispatcher;
  taskQueue: string;
  log: Logger;
}

/** A workflow whose row has just been closed is given this long to end by itself. */
const CLOSING_MS = 10_000;
const LISTING_DEADLINE_MS = 30_000;

/** Reading every open workflow is costly with thousands of them, so without a sign of trouble only every so many passes do. */
const FULL_EVERY = 12;
/** Longer than Temporal's index lags behind. */
const LOOK_BACK_MS = 10_000;

/** Returns one pass. */
export function createReconciler(deps: ReconcilerDeps): () => Promise<void> {
  const { db, client, dispatcher, taskQueue } = deps;
  let passes = 0;
  let lastAt = Date.now();
  return async () => {
    for (const run of await listOverdueCancels(db, CANCEL_PATIENCE_MS)) await closeRun(db, run, CANCELLED);
    await dispatcher.startRuns();
    await dispatcher.wakeAgents();

    const startedAt = Date.now();
    // A reset shows here too, as it terminates the run that it replaces.
    const troubled = `TaskQueue = '${taskQueue}' and ExecutionStatus != 'Completed' and CloseTime > '${new Date(lastAt - LOOK_BACK_MS).toISOString()}'`;
    const hasTrouble = async (): Promise<boolean> =>
      (await client.withDeadline(startedAt + CALL_DEADLINE_MS, () => client.workflow.count(troubled))).count >
      0;
    if (passes % FULL_EVERY === 0 || (await hasTrouble())) await compareWithTemporal(deps);
    passes++;
    lastAt = startedAt;
  };
}

async function compareWithTemporal(deps: ReconcilerDeps): Promise<void> {
  const { db, client, dispatcher, taskQueue, log } = deps;
  const expected = await listStartedAgents(db);
  const running = new Map<string, string>();
  await client.withDeadline(Date.now() + LISTING_DEADLINE_MS, async () => {
    const query = `TaskQueue = '${taskQueue}' and ExecutionStatus = 'Running'`;
    for await (const { runId, workflowId } of client.workflow.list({ query })) running.set(runId, workflowId);
  });

  for (const agent of expected) {
    if (running.delete(agent.temporalRunId)) continue;
    const failure = await client.withDeadline(Date.now() + CALL_DEADLINE_MS, () =>
      findCauseOfEnd(client, agent),
    );
    if (failure && (await closeRun(db, agent, failure))) {
      log.warn({ taskId: taskIdOf(agent.agentId), code: failure.code }, failure.message);
      await dispatcher.startRuns(taskIdOf(agent.agentId));
    }
  }
  for (const [runId, workflowId] of running) await endIfStray(deps, workflowId, runId);
}

/** The list of running workflows lags, so each suspect is asked about by itself. */
async function findCauseOfEnd(client: Client, agent: Fence): Promise<Failure | undefined> {
  const workflowId = workflowIdOf(agent);
  const own = await client.workflow
    .getHandle(workflowId, agent.temporalRunId)
    .describe()
    .catch(ignoreNotFound);
  if (!own) return { code: "run_lost", message: "Temporal no longer knows the workflow." };
  if (own.status.name === "RUNNING") return undefined;
  const newest = await client.workflow.getHandle(workflowId).describe();
  if (newest.runId !== own.runId) return { code: "reset", message: "The workflow was reset in Temporal." };
  // However else a child ends, its parent sees it and reports it.
  if (!isRoot(agent.agentId)) return undefined;
  if (own.status.name === "TERMINATED")
    return { code: "terminated", message: "The task was terminated in Temporal." };
  if (own.status.name === "CANCELLED") return CANCELLED;
  return {
    code: "workflow_ended",
    message: `The workflow ended as ${own.status.name} without closing the task. Replay it.`,
  };
}

/** A run that we did not start, or one whose row was closed without it. It may write nothing, but it could wait for ever. */
async function endIfStray({ db, client }: ReconcilerDeps, workflowId: string, runId: string): Promise<void> {
  const agentId = agentOfWorkflow(workflowId);
  const row = agentId && (await findAgentRun(db, agentId));
  if (!row) return;
  const isOwn =
    workflowIdOf({ agentId, run: row.run }) === workflowId && (row.temporalRunId ?? runId) === runId;
  if (isOwn && (row.mayRun || (row.endedMsAgo ?? 0) < CLOSING_MS)) return;
  const handle = client.workflow.getHandle(workflowId, runId);
  await client
    .withDeadline(Date.now() + CALL_DEADLINE_MS, () =>
      handle.terminate("This is not the task's current run. To run a task again, use Butler's replay."),
    )
    .catch(ignoreNotFound);
}
