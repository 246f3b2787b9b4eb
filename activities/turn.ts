/** An agent's turn: its model step, and whatever follows from the reply with no need to wait. */
import { z } from "zod";
import { finishAgent, listChildReports, type ReadyAgent } from "../db/agents";
import type { StepKey } from "../db/fence";
import { admitToolCalls, readJournal } from "../db/steps";
import { dropPromise, notePromise } from "../db/watchdog/promises";
import { BUTLER } from "../domain/assistants";
import { type Entry, nextMove, repliesOf } from "../domain/journal";
import type { Brake } from "../domain/limits";
import { isProbe, isProbeDone } from "../domain/probe";
import { findPromise } from "../domain/promises";
import { listFindings, stoppedAnswer } from "../domain/stopped-answer";
import { parseStructured } from "../domain/structured";
import { preview } from "../domain/text";
import type { Action, Turn } from "../domain/workflow";
import { dispatchCalls, resolveCalls } from "./calls";
import type { Deps } from "./deps";
import { runModelStep } from "./model-step";
import { loadAgent } from "./prompt";

export async function takeTurn(deps: Deps, key: StepKey): Promise<Turn> {
  const agent = await loadAgent(deps, key);
  const reply = await deps.leases.runOnce(key, (held) => runModelStep(deps, agent, held));
  const entry = reply ? ({ kind: "model", output: reply } as const) : await getTurn(deps, key);
  if (entry.kind === "stop")
    return finish(deps, agent, key, await putTogether(deps, agent, key, entry.output.brake));

  const move = nextMove(entry.output);
  if (move.kind === "again") return { done: false, actions: [], nextStep: key.step + 1 };
  if (isProbe(agent) && !isProbeDone(await readJournal(deps.db, agent.id, 1, key.step)))
    return { done: false, actions: [], nextStep: key.step + 1 };
  if (isProbe(agent)) return finish(deps, agent, key, { text: "OK", truncated: false });
  if (move.kind === "answer") return finishWithAnswer(deps, agent, key, move);

  const calls = resolveCalls(agent, move.calls);
  const admitted = calls.slice(0, await admitToolCalls(deps.db, key, calls));
  const actions = await dispatchCalls(deps, { agent, turn: key, calls: admitted });
  await deps.reach("after-admission", agent.id);
  return { done: false, actions, nextStep: key.step + move.calls.length + 1 };
}

/** Goes on with a turn's calls to one assistant, which run one after the other. */
export async function admitNextRound(deps: Deps, key: StepKey, assistant: string): Promise<Action[]> {
  const [agent, entry] = await Promise.all([loadAgent(deps, key), getTurn(deps, key)]);
  const calls = resolveCalls(agent, entry.kind === "model" ? entry.output.toolCalls : []);
  const admitted = calls.slice(0, await admitToolCalls(deps.db, key, calls));
  return dispatchCalls(deps, {
    agent,
    turn: key,
    calls: admitted,
    onlyRoundsWith: assistant,
  });
}

async function getTurn(
  { db }: Deps,
  { agentId, step }: StepKey,
): Promise<Extract<Entry, { kind: "model" | "stop" }>> {
  const [entry] = await readJournal(db, agentId, step, step);
  if (entry?.kind !== "model" && entry?.kind !== "stop")
    throw new Error(`Step ${step} of ${agentId} is not a finished turn.`);
  return entry;
}

interface Answer {
  text: string;
  truncated: boolean;
}

/** A promise is noted first, so that no crash can end the task without it. */
async function finishWithAnswer(deps: Deps, agent: ReadyAgent, key: StepKey, answer: Answer): Promise<Turn> {
  const parsed = agent.outputSchema && parseStructured(answer.text, z.unknown());
  if (parsed && parsed.problem === undefined)
    return finish(deps, agent, key, { ...answer, text: JSON.stringify(parsed.value) });
  const promise = agent.assistant === BUTLER.name ? findPromise(answer.text) : undefined;
  if (promise) await notePromise(deps.db, key, promise);
  const turn = await finish(deps, agent, key, answer);
  if (promise && !turn.done) await dropPromise(deps.db, key);
  return turn;
}

async function finish(
  deps: Deps,
  agent: ReadyAgent,
  key: StepKey,
  { text, truncated }: Answer,
): Promise<Turn> {
  const isButler = agent.kind === "root";
  await deps.reach(isButler ? "before-final-write" : "before-report", agent.id);
  if (!(await finishAgent(deps.db, key, text, truncated))) {
    return { done: false, actions: [{ kind: "wait", step: key.step + 1 }], nextStep: key.step + 2 };
  }
  await deps.reach(isButler ? "after-final-write" : "after-report", agent.id);
  if (isButler) {
    deps.log.info({ taskId: agent.taskId }, "Task completed");
    await deps.dispatcher.startRuns(agent.taskId);
  }
  return { done: true, answer: preview(text, 200) };
}

async function putTogether({ db }: Deps, agent: ReadyAgent, key: StepKey, brake: Brake): Promise<Answer> {
  const entries = await readJournal(db, agent.id, 1, key.step);
  const results = [...(await listChildReports(db, agent.id)), ...listFindings(agent.assistant, entries)];
  return {
    text: stoppedAnswer(brake, results, agent.kind === "root"),
    truncated: repliesOf(entries).at(-1)?.continues ?? false,
  };
}
