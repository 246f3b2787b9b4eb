import { fire } from "../db/queries/firings";
import type { Firing } from "../domain/contracts/workflow";
import { ButlerError } from "../domain/errors";
import type { ToolDeps } from "./tools/tool";

/** Returns the id of the task, if this call opened it. */
export async function fireSchedule(
  { db, settings, log }: ToolDeps,
  firing: Firing,
): Promise<string | undefined> {
  const taskId = await fire(db, settings, firing).catch((error: unknown) => {
    if (!(error instanceof ButlerError && error.code === "too_many_tasks")) throw error;
    log.warn(firing, "A schedule waits, as its user has too many unfinished tasks");
    return undefined;
  });
  if (taskId) log.info({ ...firing, taskId }, "A schedule fired");
  return taskId;
}
