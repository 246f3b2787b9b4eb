/** Layer 2: code finds agents that are stuck, and only then a model judges them. */
import { listSteps } from "../../db/queries/task-views";
import { noteGap, recordPass } from "../../db/queries/watchdog/processes";
import { getAgentStatus, listLastSteps } from "../../db/queries/watchdog/suspects";
import type { Finding } from "../../domain/contracts/alerts";
import type { ToolCall } from "../../domain/models/model";
import { report } from "./alerting";
import { nudge, stop } from "./interventions";
import { consult, type LayerDeps } from "./monitor";
import { findSuspects, type Suspect } from "./stuck";

const HARD_STOP_FACTOR = 1.5;
/** More are left to the code, so that the monitor's prompt stays small. */
const MAX_PER_CONSULTATION = 20;
const NUDGE =
  "You seem to be stuck or repeating yourself. Change your approach, or finish now with what you have and say what is missing.";

export async function runL2(deps: LayerDeps): Promise<string> {
  const { l2Every, heartbeatStaleAfter, killAfter } = deps.settings.watchdog;
  await noteGap(deps.db, "l2", Math.max(heartbeatStaleAfter, 1.5 * l2Every));
  const suspects = await findSuspects(deps);

  // One user's transcripts are never in the same prompt as another's.
  const byUser = new Map<string, Suspect[]>();
  for (const suspect of suspects) {
    if (suspect.stuckMs >= HARD_STOP_FACTOR * killAfter) await stop(deps, suspect);
    else byUser.set(suspect.userId, [...(byUser.get(suspect.userId) ?? []), suspect]);
  }
  const notes = new Map((await Promise.all([...byUser.values()].map((own) => judge(deps, own)))).flat());

  const findings: Finding[] = [];
  for (const { agentId, taskId, run, assistant, since, problem } of suspects) {
    const status = await getAgentStatus(deps.db, agentId);
    if (status === "completed" || status === "cancelled") continue;
    const isLive = status !== "failed";
    findings.push({
      kind: "stuck_agent",
      subject: `${agentId} ${run} ${isLive ? "stuck" : "ended"}`,
      message: `The ${assistant} agent is stuck: ${problem}${isLive ? "" : " It has been stopped."}`,
      isLasting: isLive,
      taskId,
      since,
      note: notes.get(agentId),
    });
  }
  await report(deps, ["stuck_agent"], findings);
  await recordPass(deps.db, "l2", "HEARTBEAT_OK");
  return `HEARTBEAT_OK, ${suspects.length} stuck`;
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
    if (suspect.mayStop) await stop(deps, suspect);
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
