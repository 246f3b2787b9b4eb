import { z } from "zod";
import type { Approval } from "../domain/settings/tools";

export { z };

export interface RunContext {
  /** The same for every try of one call, and for no other call. */
  idempotencyKey: string;
  /** Aborts at the time-out, a cancel or a shutdown. */
  signal: AbortSignal;
}

export interface ToolDefinition<Input extends z.ZodType = z.ZodType> {
  /** Up to 64 letters, digits, `_` and `-`. */
  name: string;
  description: string;
  input: Input;
  /** It changes nothing, so it needs no approval and may run again after a crash. */
  readOnly?: boolean;
  /** A second run with the same key does no harm. */
  idempotent?: boolean;
  approval?: Approval;
  /** Who may use it. Default: every agent. */
  assistants?: string[];
  /** Such as "30s". */
  timeout?: string;
  /** The agent gets a string as it is, and anything else as JSON. */
  run(input: z.output<Input>, context: RunContext): unknown;
}

/** Export the result from a file in `tools/`, beside butler.toml. */
export function defineTool<Input extends z.ZodType>(
  definition: ToolDefinition<Input>,
): ToolDefinition<Input> {
  // The mark tells a tool from a file's other exports.
  return { ...definition, [Symbol.for("durable-butler.tool")]: true };
}
