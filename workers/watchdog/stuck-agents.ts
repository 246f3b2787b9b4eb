/** Which agents are stuck, by code alone, and the two things that the watchdog can do to one. */
import { closeRun } from "../../db/queries/endings";
import { nudgeAgent, stopChild } from "../../db/queries/watchdog/interventions";
import { listFinishedCalls, listWorkingAgents, type WorkingAgent } from "../../db/queries/watchdog/suspects";
import { type AgentRef, isRoot } from "../../domain/contracts/workflow";
import { formatDuration } from "../../domain/duration";
import { findCircleStart } from "../../domain/watchdog/circles";
import type { LayerDeps } from "./deps";

export interface Suspect extends WorkingAgent {
  since: string;
  stuckMs: number;
  problem: string;
  mayStop: boolean;
}

/** Of all agents, or of one. */
export async function findStuckAgents({ db, settings }: LayerDeps, agentId?: string): Promise<Suspect[]> {
  const { stuckAfter, killAfter } = settings.watchdog;
  const suspects: Suspect[] = [];
  for (const agent of await listWorkingAgents(db, stuckAfter, agentId)) {
    const circleStart = findCircleStart(await listFinishedCalls(db, agent.agentId, agent.run));
    const stalledAt = circleStart ?? agent.progressAt;
    // L2 needs the same services as an agent, so while it could not run, neither could they.
    const since = agent.resumedAt && agent.resumedAt > stalledAt ? agent.resumedAt : stalledAt;
    const stuckMs = Date.parse(agent.now) - Date.parse(since);
    const problem = `it has ${circleStart ? "repeated the same calls" : "made no progress"} for ${formatDuration(stuckMs)}.`;
    if (stuckMs >= stuckAfter)
      suspects.push({ ...agent, since, stuckMs, problem, mayStop: stuckMs >= killAfter });
  }
  return suspects;
}

/** A verdict takes a while, and the agent may have got going in the meantime. So both look again first. */
export async function nudgeIfStuck(deps: LayerDeps, agent: AgentRef, message: string): Promise<boolean> {
  const [suspect] = await findStuckAgents(deps, agent.agentId);
  return suspect !== undefined && nudgeAgent(deps.db, agent, message);
}

/** The rows close first, so this works on a workflow that no longer responds. A child's parent is told, and goes on. */
export async function stopIfStuck(deps: LayerDeps, agent: AgentRef): Promise<boolean> {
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
