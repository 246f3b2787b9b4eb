import { type Client, ScheduleAlreadyRunning, type ScheduleOptions } from "@temporalio/client";

/** Creates the Schedule, or brings it up to date. Without a `state`, a pause that a person set stays. */
export async function saveTemporalSchedule(client: Client, options: ScheduleOptions): Promise<void> {
  try {
    await client.schedule.create(options);
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    const { scheduleId, spec, action, policies, state } = options;
    await client.schedule
      .getHandle(scheduleId)
      .update((old) => ({ spec, action, policies, state: state ?? old.state }));
  }
}
