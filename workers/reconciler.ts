/** Postgres and Temporal share no transaction. Each pass mends what a crash or a person left between them. */
import type { Client } from "@temporalio/client";
import type { Logger } from "pino";
import { findAgentRun, listOverdueCancels, listStartedAgents } from "../db/dispatch";
import { CANCELLED, closeRun } from "../db/endings";
import type { Fence } from "../db/fence";
import type { Db } from "../db/pool";
import { listQuietRuns, restartStalledRun } from "../db/stalled-runs";
import type { Settings } from "../domain/settings";
import { clip, plain } from "../domain/text";
import {
  agentOfWorkflow,
  CANCEL_PATIENCE_MS,
  type Failure,
  isRoot,
  taskIdOf,
  workflowIdOf,
} from "../domain/workflow";
import { CALL_DEADLINE_MS, type Dispatcher, ignoreNotFound } from "../temporal/dispatcher";
import { findCodeFault } from "../temporal/faults";

export interface ReconcilerDeps {
  db: Db;
  client: Client;
  dispatcher: Dispatcher;
  settings: Settings;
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

    await restartStalledRuns(deps);
  };
}

/** A run whose history this version can't replay goes on in a new one, which needs only the journal. */
async function restartStalledRuns({ db, client, dispatcher, settings, log }: ReconcilerDeps): Promise<void> {
  const { lease: leaseMs, reconcileEvery: quietMs } = settings.recovery;
  for (const run of await listQuietRuns(db, { leaseMs, quietMs })) {
    const taskId = run.agentId;
    const fault = await findCodeFault(
      client,
      client.workflow.getHandle(workflowIdOf(run), run.temporalRunId),
    );
    if (!fault) continue;
    const reason = plain(clip(fault, 500));
    const message = `This version of Butler can't go on with the run's workflow. ${reason}`;
    const outcome = await restartStalledRun(db, run, { leaseMs, message });
    if (outcome === "restarted") {
      log.warn({ taskId, reason }, "A task goes on in a new run, as its workflow's code has changed");
      await dispatcher.startRuns(taskId);
    } else if (outcome === "hopeless") {
      const advice = "Give every worker the same, working version, and replay the task.";
      const failure = {
        code: "internal_error",
        message: `New runs of the workflow fail too. ${advice} ${reason}`,
      };
      if (await closeRun(db, run, failure))
        log.error({ taskId, reason }, "The workflow code can't run a task");
    }
  }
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

async function endIfStray(deps: ReconcilerDeps, workflowId: string, runId: string): Promise<void> {
  const { client } = deps;
  const reason = await findReasonToEnd(deps, workflowId, runId);
  if (!reason) return;
  await client
    .withDeadline(Date.now() + CALL_DEADLINE_MS, () =>
      client.workflow.getHandle(workflowId, runId).terminate(reason),
    )
    .catch(ignoreNotFound);
}

/** Such a workflow may write nothing, or has nothing left to write, but it could wait for ever. */
async function findReasonToEnd(
  { db, client }: ReconcilerDeps,
  workflowId: string,
  runId: string,
): Promise<string | undefined> {
  const findFault = (): Promise<string | undefined> =>
    findCodeFault(client, client.workflow.getHandle(workflowId, runId));
  const agentId = agentOfWorkflow(workflowId);
  // A schedule's firing stays due in Postgres, which fires it, and the watchdog has a next pass.
  if (!agentId) return findFault();
  const row = await findAgentRun(db, agentId);
  if (!row) return undefined;
  const isOwn =
    workflowIdOf({ agentId, run: row.run }) === workflowId && (row.temporalRunId ?? runId) === runId;
  if (!isOwn || (!row.mayRun && (row.endedMsAgo ?? 0) >= CLOSING_MS))
    return "This is not the task's current run. To run a task again, use Butler's replay.";
  if (row.endedMsAgo === null) return undefined;
  // While its task runs, a finished child is left to the restart: its parent would take a termination for a failure.
  const lead = await findAgentRun(db, taskIdOf(agentId));
  return lead?.endedMsAgo === null ? undefined : findFault();
}
