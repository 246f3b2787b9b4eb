import { failChild } from "../db/agents";
import { closeOwnRun } from "../db/endings";
import type { Fence, StepKey } from "../db/fence";
import { ButlerError } from "../domain/errors";
import type { Firing } from "../domain/firing";
import {
  type Action,
  type AgentRef,
  type AgentStart,
  type CouncilState,
  type Failure,
  type StepRef,
  taskIdOf,
  type Turn,
  type WaitState,
} from "../domain/workflow";
import { activity, withHeartbeat } from "./boundary";
import { advanceCouncil } from "./council";
import type { Deps } from "./deps";
import { fireSchedule } from "./firing";
import { runTool } from "./tools/run-tool";
import { admitNextRound, takeTurn } from "./turn";
import { askUser, checkMail } from "./waits";
import { runWatchdog } from "./watchdog";

/** Each can run twice. Their names and arguments are in the histories of running workflows. */
export interface Activities {
  takeTurn(turn: StepRef): Promise<Turn>;
  admitNextRound(turn: StepRef, assistant: string): Promise<Action[]>;
  checkMail(step: StepRef): Promise<WaitState>;
  askUser(step: StepRef): Promise<WaitState>;
  runTool(step: StepRef): Promise<WaitState>;
  advanceCouncil(council: AgentRef): Promise<CouncilState>;
  runWatchdog(layer: "l2" | "l3"): Promise<string>;
  fireSchedule(firing: Firing): Promise<string | undefined>;
  reportFailedChild(parent: AgentRef, child: AgentStart, failure: Failure): Promise<void>;
  closeTask(butler: AgentRef, failure: Failure): Promise<void>;
}

async function reportFailedChild(
  { db }: Deps,
  parent: Fence,
  child: AgentStart,
  { code, message }: Failure,
): Promise<void> {
  await failChild(db, parent, {
    childId: child.agentId,
    code,
    status: code === "cancelled" || code === "terminated" ? "cancelled" : "failed",
    report: `The ${child.assistant} assistant gave no answer (${code}). ${message}`,
  });
}

async function closeTask({ db, dispatcher, log }: Deps, butler: Fence, failure: Failure): Promise<void> {
  const taskId = taskIdOf(butler.agentId);
  await closeOwnRun(db, butler, failure);
  log.warn({ taskId, code: failure.code, error: failure.message }, "A task's run ended without an answer");
  await dispatcher.startRuns(taskId);
}

/** An earlier try may have got as far as the end, with a result that did not reach Temporal. */
function unlessFinished<Result>(work: Promise<Result>): Promise<Result | { done: true }> {
  return work.catch((error: unknown) => {
    if (error instanceof ButlerError && error.code === "agent_finished") return { done: true };
    throw error;
  });
}

export function createActivities(deps: Deps): Activities {
  const { log } = deps;
  return {
    takeTurn: activity(log, (key: StepKey) => unlessFinished(takeTurn(deps, key))),
    admitNextRound: activity(log, (key: StepKey, assistant: string) => admitNextRound(deps, key, assistant)),
    checkMail: activity(log, (key: StepKey) => checkMail(deps, key)),
    runTool: activity(log, (key: StepKey) => runTool(deps, key)),
    advanceCouncil: activity(log, (council: Fence) => unlessFinished(advanceCouncil(deps, council))),
    runWatchdog: (layer) => runWatchdog(deps, layer),
    fireSchedule: (firing) => withHeartbeat(() => fireSchedule(deps, firing)),
    askUser: activity(log, (key: StepKey) => askUser(deps, key)),
    reportFailedChild: activity(log, (parent: Fence, child: AgentStart, failure: Failure) =>
      reportFailedChild(deps, parent, child, failure),
    ),
    closeTask: activity(log, (butler: Fence, failure: Failure) => closeTask(deps, butler, failure)),
  };
}
