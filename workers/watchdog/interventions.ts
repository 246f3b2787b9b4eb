/** The two things that the watchdog can do to an agent. */
import { closeRun } from "../../db/queries/endings";
import { nudgeAgent, stopChild } from "../../db/queries/watchdog/interventions";
import { type AgentRef, isRoot } from "../../domain/contracts/workflow";
import type { LayerDeps } from "./deps";
import { findStuckAgents } from "./find-stuck-agents";

type Deps = Pick<LayerDeps, "db" | "settings" | "dispatcher">;

/** A verdict takes a while, and the agent may have got going in the meantime. So both look again first. */
export async function nudgeIfStuck(deps: Deps, agent: AgentRef, message: string): Promise<boolean> {
  const [suspect] = await findStuckAgents(deps, agent.agentId);
  return suspect !== undefined && nudgeAgent(deps.db, agent, message);
}

/** The rows close first, so this works on a workflow that no longer responds. A child's parent is told, and goes on. */
export async function stopIfStuck(deps: Deps, agent: AgentRef): Promise<boolean> {
  const { db, dispatcher } = deps;
  const [suspect] = await findStuckAgents(deps, agent.agentId);
  if (!suspect?.mayStop) return false;
  const message = `The watchdog stopped this agent: ${suspect.problem}`;
  const stopped = isRoot(agent.agentId)
    ? await closeRun(db, agent, { code: "stuck", message })
    : await stopChild(db, agent, message);
  if (!stopped) return false;
  await dispatcher.cancel(agent);
  return true;
}
