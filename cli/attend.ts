/** What the commands that follow a task share: finding or starting a server, the prompt, and Ctrl-C. */
import { setTimeout as sleep } from "node:timers/promises";
import type { ButlerClient } from "../client";
import type { TaskEvent } from "../domain/events";
import type { Task } from "../domain/tasks";
import { clientAt, getServerUrl } from "./connect";
import { findServer } from "./find-server";
import { follow } from "./follow";
import { canRedraw, EXIT, type Format, printJson, say } from "./output";
import { dismissPrompt, type Given, type Request } from "./prompt";
import { report } from "./report";
import { stopRequested } from "./signals";
import { lineView, treeView } from "./view";

export { ask } from "./prompt";

const GUEST_POLL_MS = 500;

export interface Errand extends Format {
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

export interface Visit {
  client: ButlerClient;
  /** The server was started for this command, and ends with it. */
  isPassing: boolean;
  signal: AbortSignal;
  stopped: Promise<undefined>;
}

/** Returns the exit code of `work`. */
export async function visit(
  { mayStart }: { mayStart: boolean },
  work: (visit: Visit) => Promise<number>,
): Promise<number> {
  const interrupt = new AbortController();
  const { signal } = interrupt;
  const stopped = stopRequested().then(() => {
    dismissPrompt();
    interrupt.abort();
    return undefined;
  });
  const since = new Date().toISOString();
  const found = await Promise.race([(mayStart ? findServer : getServerUrl)(signal), stopped]);
  const own =
    found || signal.aborted ? undefined : await (await import("./server-commands.js")).startPassingServer();
  try {
    if (signal.aborted) return EXIT.interrupted;
    if (found && mayStart) say(`Using the server at ${found}, with its own keys and settings.`);
    const client = clientAt(found ?? own?.url);
    const code = await work({ client, isPassing: own !== undefined, signal, stopped });
    if (own && !signal.aborted) await Promise.race([outlastGuests(client, since), stopped]);
    return code;
  } finally {
    await own?.stop();
  }
}

/** Progress goes to stderr and the answer alone to stdout. Returns the exit code. */
export async function seeThrough(
  { client, isPassing, signal, stopped }: Visit,
  errand: Errand,
): Promise<number> {
  const hasPerson = process.stdin.isTTY;
  const { id, links } = await errand.start(client, hasPerson || (errand.mayWait === true && !isPassing));
  say(`task ${id}${!isPassing && links.temporal ? `\n${links.temporal}` : ""}`);
  const view =
    errand.hasTree && canRedraw(process.stderr)
      ? treeView(process.stderr)
      : lineView((event) => errand.describe(event));
  const reply = hasPerson ? (request: Request) => errand.reply(request) : undefined;
  const task = await Promise.race([stopped, follow({ client, taskId: id, view, reply, signal })]).finally(
    () => view.settle(),
  );
  if (task) return report(task, await errand.close(client, task), errand);

  // Left alone, a task would go on spending with nobody to read the answer.
  const left = await (errand.onlyWatches ? client.getTask(id) : client.cancel(id));
  say(errand.onlyWatches ? `The task goes on. To stop it: butler cancel ${id}` : "Cancelled.");
  if (errand.json) printJson(left);
  return EXIT.interrupted;
}

/** Uses the running server, or starts one for the task. */
export const attend = (errand: Errand): Promise<number> =>
  visit({ mayStart: true }, (here) => seeThrough(here, errand));

/** Another command may have found this one's server, and must not lose it. */
async function outlastGuests(client: ButlerClient, since: string): Promise<void> {
  for (let hasSaid = false; ; hasSaid = true) {
    const pages = await Promise.all(
      (["queued", "running", "waiting"] as const).map((status) => client.listTasks(status)),
    );
    if (!pages.some(({ items }) => items.some(({ createdAt }) => createdAt >= since)))
      return hasSaid ? sleep(GUEST_POLL_MS) : undefined;
    if (!hasSaid) say("Another command is using this one's server. Waiting for its task; Ctrl-C stops both.");
    await sleep(GUEST_POLL_MS);
  }
}
