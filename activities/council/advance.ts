/** Reads a meeting's script against its journal, and opens a step for each thing that the script needs next. */
import type { Queryable } from "../../db/pool";
import { admitChild, type ReadyAgent } from "../../db/queries/agents";
import {
  type CouncilStep,
  markStopped,
  openCouncilStep,
  readCouncilSteps,
  saveSnapshot,
} from "../../db/queries/councils";
import { lockSessionAndTask } from "../../db/queries/endings";
import { lockActiveAgent, type Fence } from "../../db/queries/fence";
import { park } from "../../db/queries/mail";
import { listProviders } from "../../db/queries/providers";
import { openOrReadRequest } from "../../db/queries/requests";
import { recordResult } from "../../db/queries/steps";
import { makeMove } from "../../db/queries/turns";
import { childId, type ChildStart, type CouncilState } from "../../domain/contracts/workflow";
import { conduct, type Reading } from "../../domain/council/conduct";
import type { Given, Minutes, Need, Try } from "../../domain/council/floor";
import type { Charter } from "../../domain/council/schema";
import type { ErrorCode } from "../../domain/error-codes";
import { ButlerError } from "../../domain/errors";
import { defaultModelOf } from "../../domain/models/providers";
import { getChoice, splitModel } from "../../domain/models/routing";
import { preview } from "../../domain/text";
import { loadAgent } from "../agent/roster";
import type { Deps } from "../deps";

type Speaking = Omit<Extract<Need, { kind: "speech" }>, "kind" | "brief"> & { summary: string };

const speakingOf = ({ input }: CouncilStep): Speaking => input.arguments as Speaking;
const speakerKey = (speaker: string): string => (speaker === "host" ? "host" : "seat");

function toTry(step: CouncilStep): Try {
  const { output, brake, failureCode, run } = step;
  const { topic, speaker } = speakingOf(step);
  const failure = { code: (failureCode ?? "internal_error") as ErrorCode, message: output?.text ?? "" };
  const result = output && (brake ? { brake } : output.isError ? { failure } : { text: output.text });
  return { topic, speaker, run, agentId: step.childId ?? "", result };
}

function toMinutes(steps: CouncilStep[], run: number): Minutes {
  const named = (name: string): CouncilStep[] => steps.filter(({ input }) => input.name === name);
  const answered = named("ask").flatMap(({ input, output }) =>
    output ? [[input.id, JSON.parse(output.text) as Given] as const] : [],
  );
  return {
    run,
    models: named("models")[0]?.input.arguments?.models as Minutes["models"],
    tries: named("speak").map(toTry),
    answers: new Map(answered),
  };
}

/** The host's model, then the best of each other provider, API and CLI alike. */
async function listModels({ db, settings }: Deps, agent: ReadyAgent): Promise<string[]> {
  const { model, rule } = getChoice(agent.routing, "host", 0);
  if (rule === "request" || rule === "BUTLER_MODEL") return [model];
  const others = (await listProviders(db, settings))
    .filter(({ name }) => name !== splitModel(model).provider)
    .flatMap((provider) => defaultModelOf(provider, "strong") ?? []);
  return splitModel(model).provider === "demo" && rule === "default" && others.length > 0
    ? others
    : [model, ...others];
}

class Clerk {
  steps: CouncilStep[] = [];
  timeoutMs: number | undefined;

  constructor(
    private readonly deps: Deps,
    private readonly tx: Queryable,
    private readonly fence: Fence,
  ) {}

  /** Reads again for as long as a need is met at once, by an answer that has come or by a brake's refusal. */
  async read(charter: Charter, models: string[]): Promise<Reading> {
    const { tx, fence } = this;
    for (;;) {
      this.steps = await readCouncilSteps(tx, fence.agentId);
      if (this.steps.length === 0) {
        await openCouncilStep(
          tx,
          { ...fence, step: 1 },
          { id: "models", name: "models", arguments: { models } },
        );
        await recordResult(tx, { ...fence, step: 1 }, { text: models.join(", "), isError: false });
        continue;
      }
      const reading = conduct(charter, toMinutes(this.steps, fence.run));
      let next = this.steps.length + 1;
      let isMet = false;
      for (const need of reading.next.kind === "wait" ? reading.next.needs : []) {
        const step =
          (need.kind !== "speech" &&
            this.steps.find(({ input }) => input.name === "ask" && input.id === need.topic)?.step) ||
          next++;
        if (await (need.kind === "speech" ? this.callSpeaker(need, step) : this.askUser(need, step)))
          isMet = true;
      }
      if (isMet) continue;
      if (next > this.steps.length + 1) this.steps = await readCouncilSteps(tx, fence.agentId);
      return reading;
    }
  }

  private async callSpeaker(
    { topic, speaker, form, model, brief }: Extract<Need, { kind: "speech" }>,
    step: number,
  ): Promise<boolean> {
    const key = { ...this.fence, step };
    const speaking: Speaking = {
      topic,
      speaker,
      form,
      model,
      summary: preview(brief.split("\n", 1)[0] ?? ""),
    };
    await openCouncilStep(this.tx, key, { id: `${topic}, ${speaker}`, name: "speak", arguments: speaking });
    const brake = await admitChild(this.tx, key, {
      id: childId(key.agentId, step, 0),
      kind: "seat",
      assistant: speakerKey(speaker),
      instruction: brief,
    });
    if (brake)
      await recordResult(this.tx, key, { text: `The ${brake} brake refused this speaker.`, isError: true });
    return brake !== null;
  }

  private async askUser(need: Exclude<Need, { kind: "speech" }>, step: number): Promise<boolean> {
    const key = { ...this.fence, step };
    await openCouncilStep(this.tx, key, { id: need.topic, name: "ask", arguments: { prompt: need.prompt } });
    const { status, answer, leftMs } = await openOrReadRequest(this.tx, key, {
      ...need,
      withinMs: this.deps.settings.tasks.answerWithin,
    });
    if (status === "pending") this.timeoutMs = Math.min(this.timeoutMs ?? leftMs, leftMs);
    else await recordResult(this.tx, key, { text: JSON.stringify(answer), isError: false });
    return status !== "pending";
  }
}

export async function advanceCouncil(deps: Deps, fence: Fence): Promise<CouncilState> {
  const agent = await loadAgent(deps, fence);
  const models = await listModels(deps, agent);
  const { state, next } = await deps.db.transaction(
    async (tx): Promise<{ state: CouncilState; next: Reading["next"] }> => {
      await lockSessionAndTask(tx, agent.taskId);
      await lockActiveAgent(tx, fence);
      const clerk = new Clerk(deps, tx, fence);
      const reading = await clerk.read(agent.context as Charter, models);
      const children = clerk.steps.flatMap((step): ChildStart[] =>
        step.childId && !step.output
          ? [
              {
                agentId: step.childId,
                assistant: speakerKey(speakingOf(step).speaker),
                summary: speakingOf(step).summary,
              },
            ]
          : [],
      );
      const isOver = reading.next.kind === "end" && children.length === 0;
      if (isOver || reading.next.kind !== "end") await saveSnapshot(tx, agent.taskId, reading);
      if (!isOver || reading.next.kind !== "end") {
        await park(tx, fence, children.length > 0 ? "seats" : "person");
        return {
          next: reading.next,
          state: { done: false, phase: reading.view.phase, children, timeoutMs: clerk.timeoutMs },
        };
      }
      if (reading.next.stoppedBy) await markStopped(tx, agent.taskId, reading.next.stoppedBy);
      await makeMove(
        tx,
        { ...fence, step: clerk.steps.length },
        { kind: "answer", text: reading.next.output, truncated: false },
      );
      return { next: reading.next, state: { done: true, answer: preview(reading.next.output, 200) } };
    },
  );
  if (next.kind === "fail")
    throw new ButlerError(
      next.failure.code,
      `Nobody could speak, so the meeting can't go on. ${next.failure.message}`,
    );
  return state;
}
