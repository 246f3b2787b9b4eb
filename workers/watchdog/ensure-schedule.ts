import { type Client, ScheduleAlreadyRunning, type ScheduleOptions } from "@temporalio/client";

/** Creates the Schedule, or brings it up to date. A pause that a person set stays. */
export async function ensureSchedule(client: Client, options: ScheduleOptions): Promise<void> {
  try {
    await client.schedule.create(options);
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    const { spec, action, policies } = options;
    await client.schedule
      .getHandle(options.scheduleId)
      .update(({ state }) => ({ spec, action, policies, state }));
  }
}
