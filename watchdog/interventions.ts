/** The two things that the watchdog can do to an agent. */
import { closeRun } from "../db/endings";
import { nudgeAgent, stopChild } from "../db/watchdog/interventions";
import { type AgentRef, isRoot, taskIdOf } from "../domain/workflow";
import type { LayerDeps } from "./monitor";

type Deps = Pick<LayerDeps, "db" | "dispatcher">;

export async function nudge({ db, dispatcher }: Deps, agent: AgentRef, message: string): Promise<void> {
  if (await nudgeAgent(db, agent, message)) await dispatcher.wakeAgents(taskIdOf(agent.agentId));
}

/** The rows close first, so this works on a workflow that no longer responds. A child's parent is told, and goes on. */
export async function stop({ db, dispatcher }: Deps, agent: AgentRef, why: string): Promise<void> {
  const message = `The watchdog stopped this agent: ${why}`;
  const stopped = isRoot(agent.agentId)
    ? await closeRun(db, agent, { code: "stuck", message })
    : await stopChild(db, agent, message);
  if (!stopped) return;
  await dispatcher.cancel(agent);
  await dispatcher.startRuns(taskIdOf(agent.agentId));
}
