import { CancellationScope } from "@temporalio/workflow";
import type { Firing } from "../domain/firing";
import type { AgentStart } from "../domain/workflow";
import { activities } from "./activities";
import { runAgent } from "./agent";
import { runCouncil } from "./council";
import { describeFailure, toTemporalFailure } from "./failures";

export function taskWorkflow(butler: AgentStart): Promise<string | undefined> {
  return runTask(butler, runAgent);
}

export function councilWorkflow(council: AgentStart): Promise<string | undefined> {
  return runTask(council, runCouncil);
}

/** The last step completes the task's row, so only the other endings are left to close here. */
async function runTask(root: AgentStart, run: typeof runAgent): Promise<string | undefined> {
  try {
    return await run(root);
  } catch (error) {
    // A cancelled scope starts no activities, yet the row must close.
    await CancellationScope.nonCancellable(() =>
      activities("close the task").closeTask(root, describeFailure(error)),
    );
    throw toTemporalFailure(error);
  }
}

/** Its parent deals with its failure, as that also covers a child that was terminated. */
export async function assistantWorkflow(assistant: AgentStart): Promise<string | undefined> {
  try {
    return await runAgent(assistant);
  } catch (error) {
    throw toTemporalFailure(error);
  }
}

/** One firing of a user's schedule. Returns the id of the task that it opened. */
export function scheduleWorkflow(firing: Firing): Promise<string | undefined> {
  return activities("open the scheduled task").fireSchedule(firing);
}

/** One pass of a layer of the watchdog, started by its Schedule. */
export async function watchdogWorkflow(layer: "l2" | "l3"): Promise<string> {
  return activities(layer === "l2" ? "look for stuck agents" : "look for slow faults").runWatchdog(layer);
}
