import type { AgentStart } from "../domain/contracts/workflow";
import { activities } from "./activities";
import { Children } from "./children";
import { supervise } from "./supervise";

/** Whatever else befalls a seat, a bad key too, the meeting's rules deal with: it gets a substitute. */
const FATAL = new Set(["task_closed", "step_crashed", "internal_error"]);

export function runCouncil(council: AgentStart): Promise<string | undefined> {
  const seats = new Children(council, (code) => FATAL.has(code));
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
