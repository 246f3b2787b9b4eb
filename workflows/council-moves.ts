import type { Brake } from "../domain/brakes/limits";
import type { AgentStart } from "../domain/contracts/workflow";
import type { ArgsOf, FactsOf, MoveName } from "../domain/council/moves";
import { activities } from "./activities";
import type { Children } from "./children";

/** Settles once everyone whom the move needs has spoken or answered. */
export type Move = <Name extends MoveName>(name: Name, ...args: ArgsOf<Name>) => Promise<FactsOf<Name>>;

/** Ends the meeting, with what it has so far. */
export class BrakeStop extends Error {
  constructor(readonly brake: Brake) {
    super(`The ${brake} brake stopped the meeting.`);
  }
}

/** Each speech is a child that runs the agent's loop. What an earlier run finished returns at once. */
export function createMover({ agentId, run }: AgentStart, seats: Children): Move {
  let moves = 0;
  return async (name, ...args) => {
    const at = { agentId, run, move: ++moves };
    const started = new Set<string>();
    while (!seats.fatal) {
      const nextTurn = seats.listenForTurn();
      const state = await activities([name, ...args].join(" ")).makeCouncilMove(at, name, args);
      if (state.done && state.stoppedBy) throw new BrakeStop(state.stoppedBy as Brake);
      if (state.done) return state.facts as FactsOf<typeof name>;
      seats.show(`is in its ${state.phase} phase.`);
      for (const child of state.children.filter((each) => !started.has(each.agentId))) {
        started.add(child.agentId);
        void seats.run(child);
      }
      await nextTurn(state.children.length > 0, state.timeoutMs);
    }
    throw seats.fatal.error;
  };
}
