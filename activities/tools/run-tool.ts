import type { StepKey } from "../../db/fence";
import { getStep, recordToolResult } from "../../db/steps";
import type { ToolResult } from "../../domain/journal";
import type { JsonObject, ToolCall } from "../../domain/model";
import type { WaitState } from "../../domain/workflow";
import type { Deps } from "../deps";
import { getLivingState } from "../model-step";
import { loadAgent } from "../prompt";
import { conveneCouncil } from "./convene";
import { MONITOR_TOOLS } from "./monitor";
import { ToolError } from "./tool";

export async function runTool(deps: Deps, key: StepKey): Promise<WaitState> {
  const agent = await loadAgent(deps, key);
  const { input: call } = await getStep<ToolCall & { arguments: JsonObject }>(deps.db, key);
  await deps.leases.runOnce(key, async (held) => {
    await getLivingState(deps, agent, held);
    const tool = [...MONITOR_TOOLS, conveneCouncil].find(({ spec }) => spec.name === call.name);
    if (!tool) throw new Error(`The roster names a tool that does not exist: ${call.name}`);
    const context = {
      deps,
      agent,
      step: key.step,
      idempotencyKey: `${key.agentId}/${key.step}`,
      signal: held.signal,
    };
    const result = await tool.run(call.arguments, context).catch((error: unknown): ToolResult => {
      if (error instanceof ToolError) return { text: error.message, isError: true };
      throw error;
    });
    await recordToolResult(deps.db, held, result);
  });
  return { done: true };
}
