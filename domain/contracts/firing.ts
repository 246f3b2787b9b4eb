/** What a Temporal Schedule hands to its workflow. It is bundled into workflows, so it imports nothing. */

export const SCHEDULE_WORKFLOW = "scheduleWorkflow";

export interface Firing {
  scheduleId: string;
  dueAt: string;
}
