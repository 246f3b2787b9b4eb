import { ButlerError } from "../domain/errors";
import type { NewTask } from "../domain/tasks";
import { ask, attend } from "./attend";
import { describeEvent } from "./progress";

/** Returns the exit code. */
export function run(request: NewTask): Promise<number> {
  if (request.input.trim() === "")
    throw new ButlerError("invalid_request", "Say what you want done: the input is empty.");
  const model = request.model ?? (process.env.BUTLER_MODEL?.trim() || undefined);
  return attend({
    start: (client, interactive) => client.startTask({ ...request, model, interactive }),
    describe: describeEvent,
    reply: async ({ prompt }) => ({ text: await ask(prompt) }),
    close: (_client, { sessionId }) => `To go on: --session ${sessionId}`,
  });
}
