import type { Firing } from "../domain/contracts/workflow";
import { activities } from "./activities";

export { assistantWorkflow } from "./agent";
export { councilWorkflow, taskWorkflow } from "./task";

/** One firing of a user's schedule. Returns the id of the task that it opened. */
export function scheduleWorkflow(firing: Firing): Promise<string | undefined> {
  return activities("open the scheduled task").fireSchedule(firing);
}

/** One pass of a layer of the watchdog, started by its Schedule. */
export async function watchdogWorkflow(layer: "l2" | "l3"): Promise<string> {
  return activities(layer === "l2" ? "look for stuck agents" : "look for slow faults").runWatchdog(layer);
}
