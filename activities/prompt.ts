/** Gathers what an agent's next model call is made of. */
import { getAgent, type ReadyAgent } from "../db/agents";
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
import { buildRoster, getDefinition, PROBE } from "../domain/roster";
import { chooseRouting, DEMO_MODEL } from "../domain/routing";
import { buildTranscript, newInput, openingMessage } from "../domain/transcript";
import type { Deps } from "./deps";
import { findMonitor } from "./tools/monitor";

/** The first step of a run settles the prompts, tools and models that the whole tree then keeps. */
export async function loadAgent(deps: Deps, fence: Fence): Promise<ReadyAgent> {
  const { db, settings } = deps;
  const agent = await getAgent(db, fence.agentId);
  if (agent.roster && agent.routing) return { ...agent, roster: agent.roster, routing: agent.routing };

  const special = findMonitor(agent.assistant) ?? (agent.assistant === PROBE.key ? PROBE : undefined);
  const [roster, inputs] = await Promise.all([
    agent.roster ?? (special ? [special] : listAssistants(db, agent.userId).then(buildRoster)),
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
