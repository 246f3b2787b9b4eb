/** Gathers what an agent's next model call is made of. */
import { type Agent, getAgent, type ReadyAgent } from "../db/agents";
import { listAssistants } from "../db/assistants";
import { listEarlierCalls } from "../db/earlier-calls";
import type { Fence, StepKey } from "../db/fence";
import { describeFiles } from "../db/files";
import { readMail } from "../db/mail";
import { listMemories } from "../db/memories";
import { readRoutingInputs } from "../db/routes";
import { freeze, hasUsedRealModel } from "../db/rosters";
import { readEarlierRounds } from "../db/rounds";
import { readConversation } from "../db/sessions";
import { readJournal, type StepState } from "../db/steps";
import { BUTLER } from "../domain/assistants";
import { canCompact, compactionLimit, planCompaction, roomFor, shouldCompact } from "../domain/compaction";
import { toParameters } from "../domain/control-tools";
import { FORMS } from "../domain/council/forms";
import { renderEarlierCalls } from "../domain/earlier-calls";
import { ButlerError } from "../domain/errors";
import { MAX_SHOWN_MEMORIES, renderMemories } from "../domain/memory";
import { type Entry, repliesOf, type Reply } from "../domain/journal";
import type { JsonObject, ModelRequest } from "../domain/model";
import { isProbe, PROBE, type ProbeContext, withProbeResults } from "../domain/probe";
import { buildRoster, COUNCIL_ROSTER, getDefinition, type Roster } from "../domain/roster";
import { chooseRouting, DEMO_MODEL, type Routing } from "../domain/routing";
import { estimateTokens } from "../domain/text";
import { buildTranscript, estimateInputTokens, newInput, openingMessage } from "../domain/transcript";
import { COUNCIL } from "../domain/workflow";
import type { Deps } from "./deps";
import { contextWindowOf } from "./models/prices";
import { findMonitor } from "./tools/monitor";

async function chooseRoster({ db, toolbox, settings }: Deps, { assistant, userId }: Agent): Promise<Roster> {
  if (assistant === COUNCIL) return COUNCIL_ROSTER;
  const alone = findMonitor(assistant);
  return alone
    ? [alone]
    : buildRoster(
        await listAssistants(db, userId),
        await toolbox.list(),
        settings.web.search,
        settings.tools.searchAbove,
      );
}

/** A provider's test is the Butler of whoever asked for it, on the model and settings under test. */
async function freezeProbe(deps: Deps, fence: Fence, agent: Agent): Promise<void> {
  const { userId, settings = {} } = { ...agent, ...(agent.context as ProbeContext | null) };
  const roster = await chooseRoster(deps, { ...agent, assistant: BUTLER.name, userId });
  const model = agent.requestedModel ?? DEMO_MODEL;
  await freeze(deps.db, fence, [{ ...getDefinition(roster, BUTLER.name), key: PROBE }], {
    [PROBE]: { models: [model], rule: "request", settings: { [model]: settings } },
  });
}

/** A seat speaks on its own model, unless one is forced on every agent. */
function withSeatModel(routing: Routing, { speaking, assistant }: Agent): Routing {
  const rule = routing[assistant]?.rule;
  if (
    !speaking ||
    rule === "request" ||
    rule === "BUTLER_MODEL" ||
    speaking.model === routing[assistant]?.models[0]
  )
    return routing;
  return { ...routing, [assistant]: { models: [speaking.model], rule: "seat" } };
}

/** The first step of a run settles the prompts, tools and models that the whole tree then keeps. */
export async function loadAgent(deps: Deps, fence: Fence): Promise<ReadyAgent> {
  const { db, settings } = deps;
  const agent = await getAgent(db, fence.agentId);
  if (agent.roster && agent.routing)
    return { ...agent, roster: agent.roster, routing: withSeatModel(agent.routing, agent) };
  if (isProbe(agent)) return freezeProbe(deps, fence, agent).then(() => loadAgent(deps, fence));

  const [roster, inputs] = await Promise.all([
    agent.roster ?? chooseRoster(deps, agent),
    readRoutingInputs(db, settings, agent.userId),
  ]);
  const routing = chooseRouting(roster, { ...inputs, requested: agent.requestedModel });
  const fallsToDemo = Object.values(routing).some(
    ({ rule, models }) => rule === "default" && models[0] === DEMO_MODEL,
  );
  if (fallsToDemo && fence.run > 1 && (await hasUsedRealModel(db, agent.taskId))) {
    throw new ButlerError(
      "no_provider",
      "The task began on a real model, and no provider is set up now. Set its key again, and replay the task.",
    );
  }
  await freeze(db, fence, roster, routing);
  return loadAgent(deps, fence);
}

type Request = Pick<ModelRequest, "system" | "tools" | "messages" | "webSearch" | "outputSchema">;

export interface Prompt {
  request: Request;
  inputTokens: number;
  /** What is new to the agent in this step. */
  input: string[];
  entries: Entry[];
  /** Set if `request` asks for a summary, and not for the agent's next turn. */
  compaction?: Reply["compaction"];
  /** Whether a shorter request could be made if the provider finds this one too long. */
  canShrink: boolean;
}

function outputSchemaOf({ speaking, outputSchema }: ReadyAgent): JsonObject | undefined {
  return speaking ? toParameters(FORMS[speaking.form].reply) : (outputSchema ?? undefined);
}

/** What an agent is told along with its request. */
async function readNotes({ db }: Deps, agent: ReadyAgent): Promise<string[]> {
  if (agent.kind === "delegated") return [renderEarlierCalls(await listEarlierCalls(db, agent.id))];
  if (agent.assistant !== BUTLER.name) return [];
  const [memories, files, calls] = await Promise.all([
    listMemories(db, agent.userId, MAX_SHOWN_MEMORIES),
    describeFiles(db, agent.sessionId),
    listEarlierCalls(db, agent.id),
  ]);
  return [
    memories.length > 0 ? `[What you remember about the user]\n${renderMemories(memories)}` : "",
    files,
    renderEarlierCalls(calls),
    agent.outputSchema
      ? `[A program reads your last message. Make it JSON alone, by this schema]\n${JSON.stringify(agent.outputSchema)}`
      : "",
  ];
}

export async function loadPrompt(
  deps: Deps,
  agent: ReadyAgent,
  key: StepKey,
  { model, withoutOpaque, overflows, hasMail }: StepState & { model: string },
): Promise<Prompt> {
  const { db, settings } = deps;
  const { step } = key;
  const [earlier, journal, mail, notes] = await Promise.all([
    agent.kind === "root"
      ? readConversation(db, agent.taskId)
      : agent.kind === "delegated"
        ? readEarlierRounds(db, agent.id)
        : [],
    step > 1 ? readJournal(db, agent.id, 1, step - 1) : [],
    hasMail ? readMail(db, key) : [],
    step === 1 ? readNotes(deps, agent) : [],
  ]);
  const entries = isProbe(agent) ? withProbeResults(journal) : journal;
  const input = newInput(
    entries,
    openingMessage(agent.request, new Date(agent.createdAt), agent.timeZone, notes),
    mail,
  );
  const { system, tools, webSearch } = getDefinition(agent.roster, agent.assistant);
  const request = {
    system,
    tools,
    webSearch,
    // A provider would hold the rest of an answer to the schema of a whole one.
    outputSchema: repliesOf(entries).at(-1)?.continues ? undefined : outputSchemaOf(agent),
    messages: buildTranscript({ earlier, entries, step, input, withoutOpaque }),
  };
  const inputTokens = estimateInputTokens(request, entries);

  const fullness = {
    inputTokens,
    openingTokens: estimateTokens(agent.request),
    earlierMessages: earlier.length,
    entries,
    overflows,
  };
  const { compactAt } = settings.tasks;
  const contextWindow = contextWindowOf(model, settings.prices);
  const canShrink = canCompact({ ...fullness, overflows: overflows + 1 });
  if (!shouldCompact(fullness, compactionLimit(compactAt, contextWindow)))
    return { request, inputTokens, input, entries, canShrink };

  const plan = planCompaction(
    request.messages.slice(0, request.messages.length - input.length),
    fullness,
    step,
    roomFor(fullness, compactAt, contextWindow),
  );
  return { ...plan, inputTokens: estimateInputTokens(plan.request, []), input, entries, canShrink };
}
