import type { AgentStart } from "../domain/contracts/workflow";
import { failsCouncil } from "../domain/error-codes";
import { activities } from "./activities";
import { Children } from "./children";
import { supervise } from "./supervise";

export function runCouncil(council: AgentStart): Promise<string | undefined> {
  const seats = new Children(council, failsCouncil);
  return supervise(seats, async () => {
    const started = new Set<string>();
    while (!seats.fatal) {
      const nextTurn = seats.listenForTurn();
      const state = await activities("council: see what comes next").advanceCouncil(council);
      if (state.done) return state.answer;
      seats.show(`is in its ${state.phase} phase.`);
      for (const child of state.children.filter(({ agentId }) => !started.has(agentId))) {
        started.add(child.agentId);
        void seats.run(child);
      }
      await nextTurn(state.children.length > 0, state.timeoutMs);
    }
    return undefined;
  });
}
