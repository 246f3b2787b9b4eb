/** Layer 2: code finds agents that are stuck, and only then a model judges them. */
import { findAgentRun } from "../db/dispatch";
import { listSteps } from "../db/task-views";
import { recordPass } from "../db/watchdog/processes";
import {
  listFinishedCalls,
  listLastSteps,
  listWorkingAgents,
  type WorkingAgent,
} from "../db/watchdog/suspects";
import type { Finding } from "../domain/alerts";
import { findCircleStart } from "../domain/circles";
import { formatDuration } from "../domain/duration";
import type { ToolCall } from "../domain/model";
import { report } from "./alerting";
import { nudge, stop } from "./interventions";
import { consult, type LayerDeps } from "./monitor";

export interface Suspect extends WorkingAgent {
  since: string;
  stuckMs: number;
  problem: string;
  mayStop: boolean;
}

const HARD_STOP_FACTOR = 1.5;
/** More are left to the code, so that the monitor's prompt stays small. */
const MAX_PER_CONSULTATION = 20;
const NUDGE =
  "You seem to be stuck or repeating yourself. Change your approach, or finish now with what you have and say what is missing.";

export async function runL2(deps: LayerDeps): Promise<string> {
  const suspects = await findSuspects(deps);
  const isOverdue = ({ stuckMs }: Suspect): boolean =>
    stuckMs >= HARD_STOP_FACTOR * deps.settings.watchdog.killAfter;
  for (const suspect of suspects.filter(isOverdue)) await stop(deps, suspect, suspect.problem);

  // One user's transcripts are never in the same prompt as another's.
  const rest = suspects.filter((suspect) => !isOverdue(suspect));
  const users = [...new Set(rest.map(({ userId }) => userId))];
  const notes = new Map(
    (
      await Promise.all(
        users.map((user) =>
          judge(
            deps,
            rest.filter(({ userId }) => userId === user),
          ),
        ),
      )
    ).flat(),
  );

  const findings: Finding[] = [];
  for (const { agentId, taskId, run, assistant, since, problem } of suspects) {
    const isLive = (await findAgentRun(deps.db, agentId))?.isLive;
    findings.push({
      kind: "stuck_agent",
      subject: `${agentId} ${run} ${isLive ? "stuck" : "ended"}`,
      message: `The ${assistant} agent is stuck: ${problem}${isLive ? "" : " It has been stopped."}`,
      isLasting: Boolean(isLive),
      taskId,
      since,
      note: notes.get(agentId),
    });
  }
  await report(deps, ["stuck_agent"], findings);
  await recordPass(deps.db, "l2", "HEARTBEAT_OK");
  return `HEARTBEAT_OK, ${suspects.length} stuck`;
}

async function findSuspects({ db, settings }: LayerDeps): Promise<Suspect[]> {
  const { stuckAfter, killAfter } = settings.watchdog;
  const suspects: Suspect[] = [];
  for (const agent of await listWorkingAgents(db, stuckAfter)) {
    const circleStart = findCircleStart(await listFinishedCalls(db, agent.agentId, agent.run));
    const since = circleStart ?? agent.progressAt;
    const stuckMs = Date.parse(agent.now) - Date.parse(since);
    const problem = `it has ${circleStart ? "repeated the same calls" : "made no progress"} for ${formatDuration(stuckMs)}.`;
    if (stuckMs >= stuckAfter)
      suspects.push({ ...agent, since, stuckMs, problem, mayStop: stuckMs >= killAfter });
  }
  return suspects;
}

/** Returns the monitor's notes by agent. The monitor's tools do what it decides; without a verdict, the timers decide. */
async function judge(deps: LayerDeps, suspects: Suspect[]): Promise<[string, string][]> {
  const { db, settings } = deps;
  const shown = suspects.slice(0, MAX_PER_CONSULTATION);
  const cases = await Promise.all(
    shown.map(async ({ agentId, assistant, problem, mayStop, nudgedAt }) => ({
      agent: agentId,
      assistant,
      problem,
      mayStop,
      nudgedAt,
      lastSteps: await listLastSteps(db, agentId, 6),
    })),
  );
  // The next heartbeat must be on time even if the model hangs.
  const patienceMs = Math.max(
    settings.watchdog.heartbeatStaleAfter - settings.watchdog.l2Every,
    settings.watchdog.l2Every / 4,
  );
  const verdict = await consult(deps, {
    agent: "monitor",
    input: `Suspects, as JSON data:\n${JSON.stringify(cases)}`,
    context: shown,
    patienceMs,
  });

  for (const suspect of verdict ? suspects.slice(shown.length) : suspects) {
    if (suspect.mayStop) await stop(deps, suspect, suspect.problem);
    else if ((suspect.nudgedAt ?? "") < suspect.since) await nudge(deps, suspect, NUDGE);
  }
  const steps = verdict ? (await listSteps(db, verdict.id, { limit: 1000 })).items : [];
  return steps
    .filter(
      ({ kind, output }) => kind === "tool" && (output as { isError: boolean } | null)?.isError === false,
    )
    .map(({ input }) => input as ToolCall & { arguments: { agent: string; message: string } })
    .filter(({ name }) => name === "notify")
    .map((call) => [call.arguments.agent, call.arguments.message]);
}
