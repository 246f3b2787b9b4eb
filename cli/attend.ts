/** What the commands that follow one task share: finding or starting a server, the prompt, and Ctrl-C. */
import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { ButlerClient } from "../client";
import { ButlerError } from "../domain/errors";
import type { TaskEvent } from "../domain/events";
import type { Answer, Task } from "../domain/tasks";
import { findServer } from "./find-server";
import { forTerminal } from "./progress";
import { stopRequested } from "./signals";

const INTERRUPTED = 130;
const GUEST_POLL_MS = 500;
const REFUSED_ANSWER = new Set(["invalid_request", "request_closed"]);

export interface Errand {
  json?: boolean;
  start(client: ButlerClient, interactive: boolean): Promise<Task>;
  /** A line of progress, if the event is worth one. */
  describe(event: TaskEvent): string | undefined;
  /** It is called again if the server refuses the answer. */
  reply(request: Task["pending"][number]): Promise<Omit<Answer, "requestId">>;
  /** Runs once the task has ended. Returns a line on what the user can do next. */
  close(client: ButlerClient, task: Task): Promise<string> | string;
}

/** Progress goes to stderr and the answer alone to stdout. Returns the exit code. */
export async function attend(errand: Errand): Promise<number> {
  const interrupt = new AbortController();
  const stop = stopRequested().then(() => interrupt.abort());
  const since = new Date().toISOString();
  const found = await findServer(interrupt.signal);
  const own =
    found || interrupt.signal.aborted
      ? undefined
      : await (await import("./server-commands.js")).startPassingServer();
  try {
    if (interrupt.signal.aborted) return INTERRUPTED;
    if (found) console.error(`Using the server at ${found}, with its own keys and settings.`);
    const client = new ButlerClient({ url: found ?? own?.url, apiKey: process.env.BUTLER_API_KEY?.trim() });
    const task = await errand.start(client, process.stdin.isTTY === true);
    console.error(`task ${task.id}${found && task.links.temporal ? `\n${task.links.temporal}` : ""}`);
    if (await Promise.race([follow(client, task.id, errand).then(() => true), stop])) {
      const ended = await client.getTask(task.id);
      const code = report(ended, await errand.close(client, ended));
      if (own) await Promise.race([outlastGuests(client, since), stop]);
      return code;
    }
    // Left alone, it would go on spending with nobody to read the answer.
    await client.cancel(task.id);
    console.error("Cancelled.");
    return INTERRUPTED;
  } finally {
    await own?.stop();
  }
}

/** Another command may have found this one's server, and must not lose it. */
async function outlastGuests(client: ButlerClient, since: string): Promise<void> {
  for (let hasSaid = false; ; hasSaid = true) {
    const pages = await Promise.all(
      (["queued", "running", "waiting"] as const).map((status) => client.listTasks(status)),
    );
    if (!pages.some(({ items }) => items.some(({ createdAt }) => createdAt >= since)))
      return hasSaid ? sleep(GUEST_POLL_MS) : undefined;
    if (!hasSaid)
      console.error("Another command is using this one's server. Waiting for its task; Ctrl-C stops both.");
    await sleep(GUEST_POLL_MS);
  }
}

async function follow(client: ButlerClient, taskId: string, errand: Errand): Promise<void> {
  const isPending = async (requestId: string): Promise<boolean> =>
    (await client.getTask(taskId)).pending.some(({ id }) => id === requestId);
  for await (const event of client.events(taskId)) {
    const line = errand.describe(event);
    if (line) console.error(line);
    if (event.type !== "request.opened") continue;
    while (await isPending(event.request.id)) {
      const given = await errand.reply(event.request);
      await client.answer(taskId, { requestId: event.request.id, ...given }).catch((error: unknown) => {
        if (!(error instanceof ButlerError && REFUSED_ANSWER.has(error.code))) throw error;
        console.error(forTerminal(error.message));
      });
    }
  }
}

export async function ask(question: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // While it reads a line, readline takes Ctrl-C and Ctrl-D for itself.
  const interrupt = (): boolean => process.emit("SIGINT");
  terminal.on("close", interrupt);
  let text = await terminal.question(`\n${forTerminal(question)}\n> `);
  while (text.trim() === "") text = await terminal.question("> ");
  terminal.off("close", interrupt).close();
  return text;
}

function report({ status, output, error, usage }: Task, hint: string): number {
  const tokens = usage.inputTokens + usage.outputTokens;
  console.error(`${usage.modelCalls} model calls, ${tokens} tokens, $${usage.costUsd.toFixed(4)}. ${hint}\n`);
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
