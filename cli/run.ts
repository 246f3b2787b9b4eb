import { ButlerError } from "../domain/errors";
import { readInput } from "./input";
import type { Format } from "./output";
import { runTaskCommand, type TaskCommand } from "./task-command";

export interface RunOptions extends Format {
  session?: string;
  model?: string;
}

export function toTaskCommand(input: string, { session, json, ...options }: RunOptions): TaskCommand {
  const model = options.model ?? (process.env.BUTLER_MODEL?.trim() || undefined);
  return {
    json,
    hasTree: true,
    mayWait: true,
    start: (client, interactive) => client.startTask({ input, sessionId: session, model, interactive }),
    close: (_client, { sessionId, status }) =>
      status === "completed" ? `To go on: --session ${sessionId}` : "",
  };
}

/** Returns the exit code. */
export async function run(words: string[], options: RunOptions): Promise<number> {
  const input = await readInput(words);
  if (input.trim() === "")
    throw new ButlerError("invalid_request", "Say what you want done: the input is empty.");
  return runTaskCommand(toTaskCommand(input, options));
}
