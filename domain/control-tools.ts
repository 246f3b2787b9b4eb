/** The tools with which agents start, message and wait for each other and for the user. */
import { z } from "zod";
import type { JsonObject, ToolCall, ToolSpec } from "./model";
import { preview } from "./text";
import { describeFields, fieldErrors } from "./validation";

const text = z.string().refine((value) => value.trim() !== "", "must not be empty");
const assignment = z.object({
  assistant: z.string(),
  instruction: text.describe("Everything the assistant needs. It sees nothing else."),
});

/** Unknown arguments are dropped, so a model that passes a depth or a limit changes nothing. */
const TOOLS = {
  delegate_to_assistant: {
    description:
      "Gives an assistant one round of work and returns its answer. It remembers its earlier rounds of this session. Calls in one turn run in parallel, except those to the same assistant.",
    input: assignment,
  },
  spawn_assistant: {
    description:
      'Starts a temporary child for an independent look-up and returns {"agent": id} at once. Collect its report with wait_for_agents.',
    input: assignment,
  },
  wait_for_agents: {
    description:
      "Returns unread messages and reports. With none, waits for a message or for all your children to end.",
    input: z.object({}),
  },
  send_message: {
    description: "Sends a message to a running child that you spawned, or to the parent that spawned you.",
    input: z.object({ to: z.string().describe('A child\'s id, or "parent".'), message: text }),
  },
  ask_user: {
    description:
      "Asks the user a question and waits for the answer. Use it only if you cannot go on without one.",
    input: z.object({ question: text }),
  },
};

export type ControlTool = keyof typeof TOOLS;

export type ControlCall = {
  [Name in ControlTool]: { tool: Name } & z.infer<(typeof TOOLS)[Name]["input"]>;
}[ControlTool];

export type CheckedCall =
  ControlCall | { tool: "other"; name: string } | { tool: "invalid"; problem: string };

const PARAMETERS = new Map(Object.entries(TOOLS).map(([name, { input }]) => [name, toParameters(input)]));

export function controlToolSpec(name: ControlTool, assistants: string[]): ToolSpec {
  const { description, input } = TOOLS[name];
  const parameters = PARAMETERS.get(name) ?? {};
  if (input !== assignment) return { name, description, parameters };
  const properties = {
    ...(parameters.properties as JsonObject),
    assistant: { type: "string", enum: assistants },
  };
  return { name, description, parameters: { ...parameters, properties } };
}

export function toParameters(input: z.ZodType): JsonObject {
  const { $schema: _, ...parameters } = z.toJSONSchema(input, { io: "input", unrepresentable: "any" });
  return parameters as JsonObject;
}

export function checkCall(call: ToolCall, choices: { tools: ToolSpec[]; assistants: string[] }): CheckedCall {
  const invalid = (problem: string): CheckedCall => ({ tool: "invalid", problem });
  const names = choices.tools.map(({ name }) => name);
  if (!names.includes(call.name)) {
    return invalid(`There is no tool "${preview(call.name)}". Your tools are: ${names.join(", ")}.`);
  }
  if (call.arguments === null) {
    return invalid(
      "The call did not run: its arguments were cut off or are not a JSON object. Send it again, shorter if it was long.",
    );
  }
  if (!Object.hasOwn(TOOLS, call.name)) return { tool: "other", name: call.name };
  const tool = call.name as ControlTool;
  const parsed = TOOLS[tool].input.safeParse(call.arguments);
  if (!parsed.success)
    return invalid(`The call did not run. ${describeFields(fieldErrors(parsed.error, call.arguments))}`);
  const checked = { ...parsed.data, tool } as ControlCall;
  if ("assistant" in checked && !choices.assistants.includes(checked.assistant)) {
    return invalid(
      `There is no assistant "${preview(checked.assistant)}". Choose one of: ${choices.assistants.join(", ")}.`,
    );
  }
  return checked;
}
