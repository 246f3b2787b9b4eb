/** The one loop of the Butler and of every assistant. */
import { CancellationScope, condition } from "@temporalio/workflow";
import {
  type Action,
  type AgentStart,
  needsOperator,
  type StepRef,
  type WaitState,
} from "../domain/workflow";
import { activities } from "./activities";
import { Team } from "./team";

/** When one child's failure dooms the task, its siblings get this long to finish calls that are already paid for. */
const GRACE_MS = 3000;

/** Returns a preview of the answer. */
export function runAgent(agent: AgentStart): Promise<string | undefined> {
  const team = new Team(agent, needsOperator);
  return supervise(team, () => takeTurns(agent, team));
}

/** However `lead` ends, no child outlives it. */
export async function supervise(
  team: Team,
  lead: () => Promise<string | undefined>,
): Promise<string | undefined> {
  const work = new CancellationScope();
  const turns = work.run(lead);
  try {
    await Promise.race([turns, condition(() => team.fatal !== undefined)]);
    await (team.fatal ? condition(() => team.isIdle, GRACE_MS) : condition(() => team.isIdle));
    if (team.fatal) throw team.fatal.error;
    team.show("has finished.");
    return await turns;
  } catch (error) {
    work.cancel();
    await CancellationScope.nonCancellable(() => Promise.allSettled([turns, condition(() => team.isIdle)]));
    team.show("has stopped.");
    throw error;
  }
}

async function takeTurns(agent: AgentStart, team: Team): Promise<string | undefined> {
  for (let step = 1, count = 1; !team.fatal; count++) {
    team.show(`is thinking (turn ${count}).`);
    const at: StepRef = { agentId: agent.agentId, run: agent.run, step };
    const turn = await activities(`${agent.assistant}: turn ${count}`).takeTurn(at);
    if (turn.done) return turn.answer;

    // A wait comes last, as the turn's other calls may bring what it waits for.
    team.show("is waiting for its tool calls.");
    await Promise.all(
      turn.actions.filter(({ kind }) => kind !== "wait").map((action) => act(action, at, team)),
    );
    for (const action of turn.actions.filter(({ kind }) => kind === "wait")) await act(action, at, team);
    step = turn.nextStep;
  }
  return undefined;
}

async function act(action: Action, turn: StepRef, team: Team): Promise<void> {
  switch (action.kind) {
    case "spawn":
      void team.run(action.child);
      return;
    case "delegate": {
      const { assistant } = action.child;
      await team.run(action.child);
      if (!action.more || team.fatal) return;
      const [next] = await activities(`${assistant}: admit the next round`).admitNextRound(turn, assistant);
      return next && act(next, turn, team);
    }
    case "tool":
      return waitUntilDone(team, () => activities(action.name).runTool({ ...turn, step: action.step }));
    case "ask":
      team.show("is waiting for the user's answer.");
      return waitUntilDone(team, () => activities("ask the user").askUser({ ...turn, step: action.step }));
    case "wait":
      team.show("is waiting for messages and reports.");
      return waitUntilDone(team, () =>
        activities("read messages and reports").checkMail({ ...turn, step: action.step }),
      );
  }
}

/** Holds no worker: a signal only wakes the agent, and what it waited for is a row. */
async function waitUntilDone(team: Team, check: () => Promise<WaitState>): Promise<void> {
  while (!team.fatal) {
    const nextWakeUp = team.listen();
    const state = await check();
    if (state.done) return;
    await nextWakeUp(state.timeoutMs);
  }
}
