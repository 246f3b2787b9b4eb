/** Temporal's workflows may be ahead of a restored journal, so none of them may go on. The journal is enough for new runs. */
import fs from "node:fs";
import path from "node:path";
import { Readable } from "node:stream";
import type { Client, WorkflowExecutionInfo } from "@temporalio/client";
import { listOpenTasks } from "../../db/backup";
import { migrate } from "../../db/migrate";
import type { Db } from "../../db/pool";
import { closeRun } from "../../db/queries/endings";
import { agentOfWorkflow, workflowIdOf } from "../../domain/contracts/workflow";
import { ButlerError, messageOf } from "../../domain/errors";
import { stopLeftover } from "../../embedded/supervisor";
import { TEMPORAL } from "../../embedded/temporal";
import { waitUntil } from "../../embedded/wait";
import { ignoreNotFound } from "../../workers/reconciler/temporal-calls";
import type { Cleanups } from "../cleanups";
import type { ServiceOptions } from "../service-options";
import { connectClient, targetFromEnvironment } from "../temporal";
import { homeOf } from "../with-database";

/** Runs `load`, and resets Temporal to match. If `load` fails, Temporal is left as it was. */
type LoadAndReset = (db: Db, load: () => Promise<void>) => Promise<void>;

const RESTORED = { code: "run_lost", message: "The database was restored from a backup." } as const;
const DELETION_MS = 180_000;

export async function prepareTemporalReset(
  options: ServiceOptions,
  cleanups: Cleanups,
  force: boolean,
): Promise<LoadAndReset> {
  if (!options.settings.env.TEMPORAL_ADDRESS) return (_db, load) => setEmbeddedAside(options, load);

  const client = await connectClient(targetFromEnvironment(options.env));
  cleanups.add(() => client.connection.close());
  const { taskQueue } = options.settings.temporal;
  if (!force && (await listRunning(client, taskQueue)).length > 0) {
    throw new Error(
      `Temporal has running tasks on the task queue "${taskQueue}". If another Butler owns them, choose another [temporal] taskQueue; with --force, they are ended.`,
    );
  }
  return async (db, load) => {
    await load();
    await resetWorkflows(client, db, options).catch((cause: unknown) => {
      const message = `The database is restored, but Temporal's workflows were not reset: ${messageOf(cause)}. Restore again with --force before you start a server.`;
      throw new ButlerError("restore_unfinished", message, { cause });
    });
  };
}

/** Temporal's folder is moved before the load. If Butler dies between the two, the reconciler restarts the tasks whose workflows are gone. */
async function setEmbeddedAside(options: ServiceOptions, load: () => Promise<void>): Promise<void> {
  const home = homeOf(options);
  const folder = path.join(home, "temporal");
  if (!fs.existsSync(folder)) return load();
  await stopLeftover(TEMPORAL, { ...options, home });
  const aside = `${folder}.before-restore`;
  fs.rmSync(aside, { recursive: true, force: true });
  fs.renameSync(folder, aside);
  await load().catch((error: unknown) => {
    fs.renameSync(aside, folder);
    throw error;
  });
  options.say(`Temporal starts afresh. Its old histories are in ${aside}.`);
}

const list = (client: Client, query: string): Promise<WorkflowExecutionInfo[]> =>
  Readable.from(client.workflow.list({ query })).toArray();

async function listRunning(client: Client, taskQueue: string): Promise<WorkflowExecutionInfo[]> {
  const running = await list(client, `TaskQueue = '${taskQueue}' and ExecutionStatus = 'Running'`);
  return running.filter(({ workflowId }) => agentOfWorkflow(workflowId));
}

async function resetWorkflows(client: Client, db: Db, { settings, say }: ServiceOptions): Promise<void> {
  const { taskQueue } = settings.temporal;
  for (const { workflowId, runId } of await listRunning(client, taskQueue)) {
    await client.workflow.getHandle(workflowId, runId).terminate(RESTORED.message).catch(ignoreNotFound);
  }
  await migrate(db);
  for (const task of await listOpenTasks(db)) if (task.run > 0) await closeRun(db, task, RESTORED);

  // A first run is refused while Temporal remembers its id, as it does if a queued task ran after the backup.
  const { namespace } = client.options;
  const deleted: WorkflowExecutionInfo[] = [];
  for (const task of (await listOpenTasks(db)).filter(({ run }) => run <= 1)) {
    const query = `TaskQueue = '${taskQueue}' and WorkflowId = '${workflowIdOf(task)}'`;
    for (const workflow of await list(client, query)) {
      const workflowExecution = { workflowId: workflow.workflowId, runId: workflow.runId };
      await client.workflowService.deleteWorkflowExecution({ namespace, workflowExecution });
      deleted.push(workflow);
    }
  }
  if (deleted.length > 0)
    say("Waiting for Temporal to forget the tasks that were still queued in the backup…");
  for (const { workflowId, runId } of deleted) {
    const isGone = async (): Promise<boolean> =>
      !(await client.workflow.getHandle(workflowId, runId).describe().catch(ignoreNotFound));
    if (!(await waitUntil(isGone, DELETION_MS))) throw new Error(`${workflowId} was not deleted in time`);
  }
}
