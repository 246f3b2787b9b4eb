import { acceptTask } from "../db/accept";
import { getAudit, listSteps, listTasks } from "../db/task-views";
import { audit, id, newTask, type Step, step, task, taskStatus } from "../domain/tasks";
import type { ApiDeps } from "./deps";
import { idempotencyHeader, idempotencyOf } from "./idempotency";
import { checkModels, checkOutputSchema, limitsFor } from "./known";
import { parseId } from "./problems";
import { pageOf, pageQuery, type Route, route } from "./route";
import { getOwnTaskId, showTask, toTask, waitQuery } from "./task-view";

/** A provider's opaque blocks mean nothing to anyone else, and the rest is Butler's own book-keeping. */
function withoutInternals(shown: Step): Step {
  if (shown.kind !== "model" || shown.output === null) return shown;
  const { text, toolCalls, stop } = shown.output as Record<string, unknown>;
  return { ...shown, output: { text, toolCalls, stop } };
}

export function taskRoutes(deps: ApiDeps): Route[] {
  const { db, dispatcher, settings, log } = deps;
  return [
    route(
      {
        method: "post",
        path: "/tasks",
        summary: "Start a task, or answer the question that its session waits on",
        body: newTask,
        query: waitQuery,
        headers: idempotencyHeader,
        statuses: [202, 200],
        returns: task,
      },
      async (call) => {
        const { body, user, headers } = call;
        checkOutputSchema(body.outputSchema);
        const limits = limitsFor(deps, user, body.limits);
        await Promise.all([checkModels(deps, { model: body.model }), deps.syncAssistants()]);
        const taskId = await acceptTask(db, {
          ...body,
          userId: user.id,
          sessionId: body.sessionId === undefined ? undefined : parseId("session", body.sessionId),
          limits,
          maxUnfinished: settings.tasks.maxUnfinished,
          idempotency: idempotencyOf(headers["idempotency-key"], body),
        });
        log.info({ taskId }, "Task accepted");
        await Promise.all([dispatcher.startRuns(taskId), body.sessionId && dispatcher.wakeAgents(taskId)]);
        call.response.location(`/tasks/${taskId}`);
        return showTask(deps, taskId, call);
      },
    ),
    route(
      {
        method: "get",
        path: "/tasks",
        summary: "List tasks, newest first",
        query: pageQuery(50, 200).extend({
          status: taskStatus.optional(),
          kind: task.shape.kind.optional(),
          sessionId: id.optional(),
        }),
        returns: pageOf(task),
      },
      async ({ user, query }) => {
        const page = await listTasks(db, user.id, query);
        return { ...page, items: page.items.map((row) => toTask(deps, row)) };
      },
    ),
    route(
      { method: "get", path: "/tasks/:id", summary: "Read a task", query: waitQuery, returns: task },
      async (call) => showTask(deps, await getOwnTaskId(deps, call.user, call.params.id), call),
    ),
    route(
      {
        method: "get",
        path: "/tasks/:id/steps",
        summary: "Read a task's journal",
        query: pageQuery(200, 1000),
        returns: pageOf(step),
      },
      async ({ user, params, query }) => {
        const page = await listSteps(db, await getOwnTaskId(deps, user, params.id), query);
        return { ...page, items: page.items.map(withoutInternals) };
      },
    ),
    route(
      {
        method: "get",
        path: "/tasks/:id/audit",
        summary: "Read a task's agents and brake decisions",
        returns: audit,
      },
      async ({ user, params }) => getAudit(db, await getOwnTaskId(deps, user, params.id)),
    ),
  ];
}
