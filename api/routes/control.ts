/** What a person does to a task: answer, cancel, replay. */
import { z } from "zod";
import { CANCELLED, closeRun, requestCancel } from "../../db/queries/endings";
import { listFailedTasks, replayTask } from "../../db/queries/replays";
import { answerRequest } from "../../db/queries/requests";
import { findNewestStartedTask } from "../../db/queries/sessions";
import type { User } from "../../db/queries/users";
import { MAX_REPLAYS, type Replayed, replayed, replayMany, replayOne } from "../../domain/contracts/replays";
import { answer, hasEnded, task } from "../../domain/contracts/tasks";
import { type AgentRef, CANCEL_PATIENCE_MS } from "../../domain/contracts/workflow";
import { ButlerError } from "../../domain/errors";
import type { ApiDeps } from "../deps";
import { parseId } from "../http/problems";
import { type Route, route } from "../http/route";
import { checkModels, checkSeats } from "./known";
import { getOwnSession } from "./sessions";
import { getOwnTaskId, showTask, waitForStatus, waitQuery } from "./task-view";

async function replayFailed(
  { db, settings }: ApiDeps,
  user: User,
  { dryRun, ...filter }: z.infer<typeof replayMany>,
): Promise<Replayed> {
  const failed = await listFailedTasks(db, user.id, { ...filter, limit: MAX_REPLAYS + 1 });
  const result: Replayed = {
    dryRun,
    replayed: [],
    skipped: [],
    more: failed.length > MAX_REPLAYS,
  };
  for (const { id: taskId, dismissed } of failed.slice(0, MAX_REPLAYS)) {
    try {
      if (dismissed) throw new ButlerError("not_replayable", "A person cancelled the task after it failed.");
      await replayTask(db, taskId, {
        dryRun,
        delayMs: result.replayed.length * settings.recovery.replayEvery,
      });
      result.replayed.push({ id: taskId });
    } catch (error) {
      if (!(error instanceof ButlerError && error.code === "not_replayable")) throw error;
      result.skipped.push({ id: taskId, reason: error.message });
    }
  }
  return result;
}

export function controlRoutes(deps: ApiDeps): Route[] {
  const { db, dispatcher } = deps;
  const oneTask = { method: "post", query: waitQuery, returns: task } as const;

  async function replay(taskId: string, { model }: z.infer<typeof replayOne>): Promise<string> {
    await checkModels(deps, { model });
    await replayTask(db, taskId, { model });
    return taskId;
  }

  return [
    route(
      { ...oneTask, path: "/tasks/:id/answers", summary: "Answer a pending request", body: answer },
      async (call) => {
        const taskId = await getOwnTaskId(deps, call.user, call.params.id);
        await checkSeats(deps, call.body.seats ?? []);
        await answerRequest(db, taskId, { ...call.body, requestId: parseId("request", call.body.requestId) });
        return showTask(deps, taskId, call);
      },
    ),
    route(
      {
        ...oneTask,
        path: "/tasks/:id/cancel",
        summary: "Cancel a task and all its agents",
        body: z.strictObject({}),
      },
      async (call) => {
        const taskId = await getOwnTaskId(deps, call.user, call.params.id);
        const stop = async (run: AgentRef): Promise<void> => {
          const stopped = waitForStatus(deps, run.agentId, {
            until: hasEnded,
            timeoutMs: CANCEL_PATIENCE_MS,
            signal: new AbortController().signal,
          });
          await Promise.all([db.unlessFrozen(() => dispatcher.cancel(run)), stopped]);
          await closeRun(db, run, CANCELLED);
        };
        await Promise.all((await requestCancel(db, taskId)).map(stop));
        return showTask(deps, taskId, call);
      },
    ),
    route(
      {
        ...oneTask,
        path: "/tasks/:id/replay",
        summary: "Replay a failed or cancelled task",
        body: replayOne,
        statuses: [202, 200],
      },
      async (call) =>
        showTask(deps, await replay(await getOwnTaskId(deps, call.user, call.params.id), call.body), call),
    ),
    route(
      {
        ...oneTask,
        path: "/sessions/:id/replay",
        summary: "Replay a session's newest started task",
        body: replayOne,
        statuses: [202, 200],
      },
      async (call) => {
        const taskId = await findNewestStartedTask(
          db,
          (await getOwnSession(deps, call.user, call.params.id)).id,
        );
        if (!taskId) throw new ButlerError("not_replayable", "The session has no task that has started.");
        return showTask(deps, await replay(taskId, call.body), call);
      },
    ),
    route(
      {
        method: "post",
        path: "/tasks/replay",
        summary: "Replay the failed tasks, one after another",
        body: replayMany,
        returns: replayed,
      },
      ({ user, body }) => replayFailed(deps, user, body),
    ),
  ];
}
