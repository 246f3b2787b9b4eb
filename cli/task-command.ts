/** What the commands that follow a task share: finding or starting a server, the prompt, and Ctrl-C. */
import type { ButlerClient } from "../client";
import type { TaskEvent } from "../domain/contracts/events";
import type { Task } from "../domain/contracts/tasks";
import { clientAt } from "./connect";
import { follow } from "./follow";
import { canRedraw, EXIT, type Format, printJson, say } from "./output";
import { dismissPrompt, type Given, type Request } from "./prompt";
import { reachServer } from "./reach-server";
import { report } from "./report";
import { stopRequested } from "./signals";
import { lineView, treeView } from "./view";

export { ask } from "./prompt";

export interface TaskCommand extends Format {
  start(client: ButlerClient, interactive: boolean): Promise<Task>;
  /** A line of progress, if the event is worth one. */
  describe(event: TaskEvent): string | undefined;
  /** It is called again if the server refuses the answer. */
  reply(request: Request): Promise<Given>;
  /** Runs once the task has ended or is left waiting. Returns a line on what the user can do next. */
  close(client: ButlerClient, task: Task): Promise<string> | string;
  /** On a terminal, the agent tree stands in for the lines. */
  hasTree?: boolean;
  /** With no terminal it is interactive all the same, if the server will outlive the command. */
  mayWait?: boolean;
  /** Ctrl-C leaves the task running. */
  onlyWatches?: boolean;
}

export interface ReachedServer {
  client: ButlerClient;
  /** The server was started for this command, and ends with it. */
  isPassing: boolean;
  signal: AbortSignal;
  stopped: Promise<undefined>;
}

/** Returns the exit code of `work`. */
export async function withServer(
  { mayStart }: { mayStart: boolean },
  work: (server: ReachedServer) => Promise<number>,
): Promise<number> {
  const interrupt = new AbortController();
  const { signal } = interrupt;
  const stopped = stopRequested().then(() => {
    dismissPrompt();
    interrupt.abort();
    return undefined;
  });
  const server = await reachServer(mayStart, signal);
  try {
    if (!server || signal.aborted) return EXIT.interrupted;
    const { url, isPassing } = server;
    if (mayStart && !isPassing) say(`Using the server at ${url}, with its own keys and settings.`);
    return await work({ client: clientAt(url), isPassing, signal, stopped });
  } finally {
    await server?.leave();
  }
}

/** Progress goes to stderr and the answer alone to stdout. Returns the exit code. */
export async function followToEnd(
  { client, isPassing, signal, stopped }: ReachedServer,
  command: TaskCommand,
): Promise<number> {
  const hasPerson = process.stdin.isTTY;
  const { id, links } = await command.start(client, hasPerson || (command.mayWait === true && !isPassing));
  say(`task ${id}${!isPassing && links.temporal ? `\n${links.temporal}` : ""}`);
  const view =
    command.hasTree && canRedraw(process.stderr)
      ? treeView(process.stderr)
      : lineView((event) => command.describe(event));
  const reply = hasPerson ? (request: Request) => command.reply(request) : undefined;
  const task = await Promise.race([stopped, follow({ client, taskId: id, view, reply, signal })]).finally(
    () => view.settle(),
  );
  if (task) return report(task, await command.close(client, task), command);

  // Left alone, a task would go on spending with nobody to read the answer.
  const left = await (command.onlyWatches ? client.getTask(id) : client.cancel(id));
  say(command.onlyWatches ? `The task goes on. To stop it: butler cancel ${id}` : "Cancelled.");
  if (command.json) printJson(left);
  return EXIT.interrupted;
}

/** Uses the running server, or starts one for the task. */
export const runTaskCommand = (command: TaskCommand): Promise<number> =>
  withServer({ mayStart: true }, (here) => followToEnd(here, command));
