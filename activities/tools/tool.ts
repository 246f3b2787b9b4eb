import type { z } from "zod";
import type { ReadyAgent } from "../../db/agents";
import { toParameters } from "../../domain/control-tools";
import type { ToolResult } from "../../domain/journal";
import type { JsonObject, ToolSpec } from "../../domain/model";
import { describeFields, fieldErrors } from "../../domain/validation";
import type { Deps } from "../deps";

export interface ToolContext {
  deps: Deps;
  agent: ReadyAgent;
  step: number;
  /** The same for every try of one call, and for no other call. */
  idempotencyKey: string;
  signal: AbortSignal;
}

export interface Tool {
  spec: ToolSpec;
  /** Read-only or idempotent, so that a call that was cut off may run again. */
  isRepeatable: boolean;
  run(args: JsonObject, context: ToolContext): Promise<ToolResult>;
}

/** The agent's mistake or the world's, which it is told about. */
export class ToolError extends Error {}

export interface Definition<Input extends z.ZodType> {
  name: string;
  description: string;
  input: Input;
  run(input: z.output<Input>, context: ToolContext): Promise<string> | string;
}

/** One of Butler's own tools. All of them are safe to repeat. */
export function builtIn<Input extends z.ZodType>(definition: Definition<Input>): Tool {
  const { name, description, input } = definition;
  return {
    spec: { name, description, parameters: toParameters(input) },
    isRepeatable: true,
    async run(args, context) {
      const parsed = input.safeParse(args);
      if (!parsed.success)
        throw new ToolError(`The call did not run. ${describeFields(fieldErrors(parsed.error))}`);
      return { text: await definition.run(parsed.data, context), isError: false };
    },
  };
}
