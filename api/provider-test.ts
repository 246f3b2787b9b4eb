/** A test is a task of one model call, so it is made from a worker, with that worker's keys, CLIs and network. */
import { acceptTask } from "../db/accept";
import { CANCELLED, closeRun } from "../db/endings";
import { readEvents } from "../db/events";
import { getWatchdogUser } from "../db/users";
import type { Provider, ProviderTest } from "../domain/providers";
import { PROBE } from "../domain/roster";
import { hasEnded } from "../domain/tasks";
import type { Failure } from "../domain/workflow";
import type { ApiDeps } from "./deps";
import { waitForStatus } from "./task-view";

const TIMEOUT_MS = 60_000;
const PROBLEM_OF: Record<string, ProviderTest["problem"]> = {
  bad_base_url: "baseUrl",
  bad_key: "apiKey",
  unknown_model: "model",
};

function blame({ code, message }: Failure): Omit<ProviderTest, "model"> {
  // In a task, a host that is not there is an outage. In a test, it is more likely a slip of the finger.
  if (message.includes("the connection failed"))
    return { ok: false, problem: "baseUrl", code, message: `${message} Check the base URL.` };
  return { ok: false, problem: PROBLEM_OF[code] ?? "other", code, message };
}

export async function testModel(
  deps: ApiDeps,
  { kind }: Provider,
  model: string,
  signal: AbortSignal,
): Promise<ProviderTest> {
  const result = await probe(deps, model, signal);
  // A CLI has no base URL and no key to correct: its message says whether to install it or to log in.
  const isForApis = result.problem === "baseUrl" || result.problem === "apiKey";
  return kind === "cli" && isForApis ? { ...result, problem: "other" } : result;
}

async function probe(deps: ApiDeps, model: string, signal: AbortSignal): Promise<ProviderTest> {
  const { db, dispatcher, settings } = deps;
  const taskId = await acceptTask(db, {
    userId: (await getWatchdogUser(db)).id,
    input: "Reply with OK.",
    model,
    agent: { key: PROBE.key, context: null },
    limits: { ...settings.limits, maxModelCalls: 1, maxOutputTokens: 256 },
    ifBusy: "enqueue",
    interactive: false,
    metadata: {},
  });
  await dispatcher.startRuns(taskId);
  await waitForStatus(deps, taskId, { until: hasEnded, timeoutMs: TIMEOUT_MS, signal });
  await closeRun(db, { agentId: taskId, run: 1 }, CANCELLED);

  for (const event of (await readEvents(db, taskId, 0, 1000)).events) {
    if (event.type === "step.retrying" || event.type === "task.failed")
      return { model, ...blame(event.error) };
    if (event.type === "step.ended" && event.kind === "model")
      return { model, ok: true, problem: null, code: null, message: `${model} answered.` };
    if (event.type === "brake.decided" && !event.allowed)
      return {
        model,
        ...blame({ code: event.brake, message: `The ${event.brake} budget refused the call.` }),
      };
  }
  return {
    model,
    ...blame({
      code: "timeout",
      message: "No answer came within a minute. Check that a worker is running, and the base URL.",
    }),
  };
}
