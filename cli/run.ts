import { createInterface } from "node:readline/promises";
import { ButlerClient } from "../client";
import type { NewTask, Task } from "../domain/tasks";
import { findServer } from "./find-server";
import { describeEvent, forTerminal } from "./progress";
import { stopRequested } from "./signals";

const INTERRUPTED = 130;

/** Progress goes to stderr and the answer alone to stdout. Returns the exit code. */
export async function run(request: NewTask): Promise<number> {
  const stop = stopRequested();
  const found = await findServer();
  const own = found
    ? undefined
    : await (
        await import("./server-commands.js")
      ).startOwnServer({ BUTLER_PORT: "0", BUTLER_LOG_LEVEL: "error" });
  try {
    const client = new ButlerClient(found ?? own?.url ?? "");
    const task = await client.startTask({ ...request, interactive: process.stdin.isTTY === true });
    console.error(`task ${task.id}${found && task.links.temporal ? `\n${task.links.temporal}` : ""}`);
    if (await Promise.race([follow(client, task.id).then(() => true), stop]))
      return report(await client.getTask(task.id));
    // Left alone, it would go on spending with nobody to read the answer.
    await client.cancel(task.id);
    console.error("Cancelled.");
    return INTERRUPTED;
  } finally {
    await own?.stop();
  }
}

async function follow(client: ButlerClient, taskId: string): Promise<void> {
  for await (const event of client.events(taskId)) {
    const line = describeEvent(event);
    if (line) console.error(line);
    if (event.type !== "request.opened") continue;
    const { pending } = await client.getTask(taskId);
    if (pending.some(({ id }) => id === event.request.id))
      await client.answer(taskId, { requestId: event.request.id, text: await ask(event.request.prompt) });
  }
}

async function ask(question: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // While it reads a line, readline takes Ctrl-C and Ctrl-D for itself.
  const interrupt = (): boolean => process.emit("SIGINT");
  terminal.on("close", interrupt);
  let text = await terminal.question(`\n${forTerminal(question)}\n> `);
  while (text.trim() === "") text = await terminal.question("> ");
  terminal.off("close", interrupt).close();
  return text;
}

function report({ status, output, error, usage, sessionId }: Task): number {
  const tokens = usage.inputTokens + usage.outputTokens;
  console.error(
    `${usage.modelCalls} model calls, ${tokens} tokens, $${usage.costUsd.toFixed(4)}. To go on: --session ${sessionId}\n`,
  );
  if (output === null)
    console.error(
      forTerminal(
        error
          ? `The task ${status === "failed" ? "failed" : "ended"} (${error.code}). ${error.message}`
          : `The task was ${status}.`,
      ),
    );
  else console.log(process.stdout.isTTY ? forTerminal(output) : output);
  return status === "completed" ? 0 : 1;
}
