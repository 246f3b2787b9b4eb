import path from "node:path";
import { Worker } from "@temporalio/worker";
import { ButlerError, messageOf } from "../../domain/errors";
import type { Environment, Settings } from "../../domain/settings";
import { findRunningServer } from "../../embedded";
import type { TemporalTarget } from "../../workers/services";
import { WORKFLOW_BUNDLE } from "../../workers/worker/bundle";
import { connectClient, targetFromEnvironment } from "../temporal";

export interface ReplayCheck {
  checked: number;
  stranded: { workflowId: string; reason: string }[];
}

async function findTarget(
  { env: { TEMPORAL_ADDRESS, BUTLER_HOME } }: Settings,
  env: Environment,
): Promise<TemporalTarget> {
  if (TEMPORAL_ADDRESS) return targetFromEnvironment(env);
  const address = (await findRunningServer(path.resolve(BUTLER_HOME)))?.temporalAddress;
  if (address) return { namespace: "default", connection: { address } };
  throw new ButlerError(
    "no_server",
    `No server is running on ${BUTLER_HOME}. Start the version that you are upgrading from, or set TEMPORAL_ADDRESS.`,
  );
}

/** Runs each open workflow's history through this version's workflow code. It changes nothing. */
export async function checkOpenWorkflows(settings: Settings, env: Environment): Promise<ReplayCheck> {
  const client = await connectClient(await findTarget(settings, env));
  const query = `TaskQueue = '${settings.temporal.taskQueue}' and ExecutionStatus = 'Running'`;
  const check: ReplayCheck = { checked: 0, stranded: [] };
  try {
    const histories = client.workflow.list({ query }).intoHistories();
    const options = { workflowBundle: { codePath: WORKFLOW_BUNDLE } };
    for await (const { workflowId, error } of Worker.runReplayHistories(options, histories)) {
      check.checked++;
      if (error) check.stranded.push({ workflowId, reason: messageOf(error) });
    }
    return check;
  } finally {
    await client.connection.close();
  }
}
