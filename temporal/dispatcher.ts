/** Tells Temporal what Postgres has already committed. All of it can be repeated, and the reconciler does. */
import {
  type Client,
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
  type WorkflowOptions,
} from "@temporalio/client";
import type { Logger } from "pino";
import { listUnstartedRuns, listWakesDue, type UnstartedRun } from "../db/dispatch";
import { adopt } from "../db/fence";
import type { Db } from "../db/pool";
import { messageOf } from "../domain/errors";
import { clip, plain, preview } from "../domain/text";
import {
  type AgentRef,
  type AgentStart,
  COUNCIL,
  COUNCIL_WORKFLOW,
  SEARCH_ATTRIBUTES,
  TASK_WORKFLOW,
  WAKE_SIGNAL,
  workflowIdOf,
} from "../domain/workflow";

export interface DispatcherDeps {
  db: Db;
  client: Client;
  taskQueue: string;
  log: Logger;
}

/** None of these rejects: what Temporal misses is still in Postgres. */
export interface Dispatcher {
  /** Starts the due run of the session that `taskId` is in, or of every session. */
  startRuns(taskId?: string): Promise<void>;
  /** Signals the task's agents that have something to read, or every task's. */
  wakeAgents(taskId?: string): Promise<void>;
  cancel(run: AgentRef): Promise<void>;
  isReady(): Promise<boolean>;
  /** Until it is taken back, runs start through this client of a worker, and so on that worker with no queue between. */
  lend(workerClient: Client | undefined): void;
}

export const CALL_DEADLINE_MS = 3000;

export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError) return undefined;
  throw error;
}

export function createDispatcher({ db, client, taskQueue, log }: DispatcherDeps): Dispatcher {
  let lent: Client | undefined;
  const soon = <T>(call: () => Promise<T>, through = client): Promise<T> =>
    through.withDeadline(Date.now() + CALL_DEADLINE_MS, call);
  const leaveToReconciler = (taskId: string | undefined) => (error: unknown) =>
    log.warn(
      { taskId, error: messageOf(error) },
      "Temporal could not be told; the reconciler will try again",
    );

  function optionsFor({
    agentId,
    run,
    userId,
    sessionId,
    assistant,
    title,
    delayMs,
  }: UnstartedRun): WorkflowOptions & { args: [AgentStart] } {
    return {
      workflowId: workflowIdOf({ agentId, run }),
      taskQueue,
      args: [{ agentId, run, assistant, summary: preview(title) }],
      // By default a closed id starts again, and a late second start would hide the real run.
      workflowIdReusePolicy: run === 1 ? "REJECT_DUPLICATE" : "ALLOW_DUPLICATE",
      workflowTaskTimeout: "5s",
      startDelay: delayMs || undefined,
      memo: { run },
      staticSummary: preview(title),
      // Indented, so that the Web UI's Markdown shows a user's words as they are.
      staticDetails: `${run > 1 ? `Run ${run}. Steps that an earlier run finished return at once.\n\n` : ""}The user's message:\n\n${plain(clip(title, 1000)).replace(/^/gm, "    ")}`,
      searchAttributes: {
        [SEARCH_ATTRIBUTES.user]: [userId],
        [SEARCH_ATTRIBUTES.session]: [sessionId],
        [SEARCH_ATTRIBUTES.task]: [agentId],
        [SEARCH_ATTRIBUTES.assistant]: [assistant],
      },
    };
  }

  /** Returns the id of the Temporal run, whoever started it. */
  async function start(run: UnstartedRun): Promise<string> {
    const type = run.assistant === COUNCIL ? COUNCIL_WORKFLOW : TASK_WORKFLOW;
    const options = { ...optionsFor(run), requestEagerStart: Boolean(lent) && !run.delayMs };
    const starter = lent ?? client;
    try {
      return (await soon(() => starter.workflow.start(type, options), starter)).firstExecutionRunId;
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
    const { memo, runId } = await soon(() => client.workflow.getHandle(options.workflowId).describe());
    if (Number(memo?.run) >= run.run) return runId;
    await soon(() =>
      client.workflow.getHandle(options.workflowId, runId).terminate(`Run ${run.run} takes over.`),
    ).catch(ignoreNotFound);
    return start(run);
  }

  return {
    lend: (workerClient) => void (lent = workerClient),
    async startRuns(taskId) {
      try {
        for (const run of await listUnstartedRuns(db, taskId))
          await adopt(db, { ...run, temporalRunId: await start(run) });
      } catch (error) {
        leaveToReconciler(taskId)(error);
      }
    },
    async wakeAgents(taskId) {
      try {
        for (const agent of await listWakesDue(db, taskId)) {
          await soon(() => client.workflow.getHandle(workflowIdOf(agent)).signal(WAKE_SIGNAL)).catch(
            ignoreNotFound,
          );
        }
      } catch (error) {
        leaveToReconciler(taskId)(error);
      }
    },
    async cancel(run) {
      // Without the run id, a late cancel would hit a replay of the same task.
      const handle = client.workflow.getHandle(workflowIdOf(run));
      await soon(async () => {
        const { memo, runId } = await handle.describe();
        if (memo?.run === run.run) await client.workflow.getHandle(handle.workflowId, runId).cancel();
      })
        .catch(ignoreNotFound)
        .catch(leaveToReconciler(run.agentId));
    },
    async isReady() {
      const request = {
        namespace: client.options.namespace,
        taskQueue: { name: taskQueue },
        taskQueueType: 1,
      };
      const queue = await soon(() => client.workflowService.describeTaskQueue(request)).catch(
        () => undefined,
      );
      return Boolean(queue?.pollers.length);
    },
  };
}
