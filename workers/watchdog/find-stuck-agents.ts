/** Which agents are stuck, by code alone. */
import { listFinishedCalls, listWorkingAgents, type WorkingAgent } from "../../db/queries/watchdog/suspects";
import { formatDuration } from "../../domain/duration";
import { findCircleStart } from "../../domain/watchdog/circles";
import type { WatchdogDeps } from "./deps";

export interface Suspect extends WorkingAgent {
  since: string;
  stuckMs: number;
  problem: string;
  mayStop: boolean;
}

/** Of all agents, or of one. */
export async function findStuckAgents(
  { db, settings }: Pick<WatchdogDeps, "db" | "settings">,
  agentId?: string,
): Promise<Suspect[]> {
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
