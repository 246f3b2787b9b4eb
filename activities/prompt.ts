/** Gathers what an agent's next model call is made of. */
import { type Agent, getAgent, type ReadyAgent } from "../db/agents";
import { listAssistants } from "../db/assistants";
import type { Fence, StepKey } from "../db/fence";
import { readMail } from "../db/mail";
import { readRoutingInputs } from "../db/routes";
import { freeze, hasUsedRealModel } from "../db/rosters";
import { readEarlierRounds } from "../db/rounds";
import { readConversation } from "../db/sessions";
import { readJournal } from "../db/steps";
import { ButlerError } from "../domain/errors";
import type { Entry } from "../domain/journal";
import type { ModelRequest } from "../domain/model";
import { buildRoster, COUNCIL_ROSTER, getDefinition, PROBE, type Roster } from "../domain/roster";
import { chooseRouting, DEMO_MODEL, type Routing } from "../domain/routing";
import { buildTranscript, newInput, openingMessage } from "../domain/transcript";
import { COUNCIL } from "../domain/workflow";
import type { Deps } from "./deps";
import { conveneCouncil } from "./tools/convene";
import { findMonitor } from "./tools/monitor";

async function chooseRoster({ db }: Deps, { assistant, userId }: Agent): Promise<Roster> {
  if (assistant === COUNCIL) return COUNCIL_ROSTER;
  const alone = assistant === PROBE.key ? PROBE : findMonitor(assistant);
  return alone ? [alone] : buildRoster(await listAssistants(db, userId), [conveneCouncil.spec]);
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

export interface Prompt {
  request: Pick<ModelRequest, "system" | "tools" | "messages">;
  /** What is new to the agent in this step. */
  input: string[];
  entries: Entry[];
}

export async function loadPrompt(
  { db }: Deps,
  agent: ReadyAgent,
  key: StepKey,
  withoutOpaque: boolean,
): Promise<Prompt> {
  const [earlier, entries, mail] = await Promise.all([
    agent.kind === "root" ? readConversation(db, agent.taskId) : readEarlierRounds(db, agent.id),
    readJournal(db, agent.id, 1, key.step - 1),
    readMail(db, key),
  ]);
  const input = newInput(
    entries,
    openingMessage(agent.request, new Date(agent.createdAt), agent.timeZone),
    mail,
  );
  const { system, tools } = getDefinition(agent.roster, agent.assistant);
  return {
    request: { system, tools, messages: buildTranscript({ earlier, entries, input, withoutOpaque }) },
    input,
    entries,
  };
}
