import { CancellationScope } from "@temporalio/workflow";
import type { AgentStart } from "../domain/contracts/workflow";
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
