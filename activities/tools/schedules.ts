import { z } from "zod";
import {
  changeSchedule,
  createSchedule,
  deleteSchedule,
  isScheduled,
  listSchedules,
} from "../../db/queries/schedules";
import { newSchedule, type Schedule, scheduleChange } from "../../domain/contracts/schedules";
import type { ErrorCode } from "../../domain/error-codes";
import { preview } from "../../domain/text";
import { builtIn, type Tool, type ToolContext, ToolError } from "./tool";

const assistants = ["scheduling"];
const refusals: ErrorCode[] = ["invalid_request", "too_many_schedules"];
const id = z.guid().describe("From list_schedules.");
const NO_CHANNEL =
  "Tell the user that no alert channel is set up, so nothing will notify them: each result only appears among their tasks.";

/** No `callbackUrl`: only the user says where results go, and an address may hold a secret. */
function show({ id: scheduleId, input, cron, timeZone, paused, nextAt }: Schedule): string {
  const next =
    nextAt && new Date(nextAt).toLocaleString("en-GB", { timeZone, dateStyle: "full", timeStyle: "long" });
  return JSON.stringify({ id: scheduleId, input: preview(input, 300), cron, timeZone, paused, next });
}

/** A change counts too: a one-off that moved itself would run for ever. */
async function refuseIfScheduled({ deps, agent }: ToolContext): Promise<void> {
  if (await isScheduled(deps.db, agent.taskId))
    throw new ToolError("A scheduled task can't create or change schedules. It is due: do what it says now.");
}

export const SCHEDULE_TOOLS: Tool[] = [
  builtIn({
    name: "create_schedule",
    description:
      'Sets a real reminder (at) or a recurring task (cron). Each time, the Butler gets `input` and no conversation, and its answer is sent to the user. So say in full what to do then, such as "Tell the user that it is time to call the dentist."',
    assistants,
    refusals,
    input: newSchedule.omit({ callbackUrl: true, paused: true }),
    async run(wanted, context) {
      const { deps, agent, idempotencyKey } = context;
      await refuseIfScheduled(context);
      const call = { key: idempotencyKey, taskId: agent.taskId };
      const made = show(await createSchedule(deps.db, agent.userId, wanted, call));
      const { webhook, discord, telegram } = deps.settings.watchdog;
      return (webhook ?? discord ?? telegram) ? made : `${made}\n${NO_CHANNEL}`;
    },
  }),
  builtIn({
    name: "list_schedules",
    description: "Lists the user's reminders and recurring tasks.",
    assistants,
    input: z.object({}),
    run: async (_, { deps, agent }) =>
      (await listSchedules(deps.db, agent.userId)).map(show).join("\n") || "There are none.",
  }),
  builtIn({
    name: "change_schedule",
    description: "Changes, pauses or resumes a schedule. Give only what changes.",
    assistants,
    refusals,
    input: scheduleChange.omit({ callbackUrl: true }).extend({ id }),
    async run({ id: scheduleId, ...change }, context) {
      const { deps, agent } = context;
      await refuseIfScheduled(context);
      const changed = await changeSchedule(deps.db, agent.userId, scheduleId, change, agent.taskId);
      if (!changed) throw new ToolError("There is no schedule with that id.");
      return show(changed);
    },
  }),
  builtIn({
    name: "delete_schedule",
    description: "Deletes a schedule.",
    assistants,
    input: z.object({ id }),
    run: async (input, { deps, agent }) =>
      (await deleteSchedule(deps.db, agent.userId, input.id))
        ? "Deleted."
        : "There is no schedule with that id.",
  }),
];
