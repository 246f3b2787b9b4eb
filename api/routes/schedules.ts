import {
  changeSchedule,
  createSchedule,
  deleteSchedule,
  findSchedule,
  listSchedules,
} from "../../db/queries/schedules";
import { newSchedule, schedule, scheduleChange } from "../../domain/contracts/schedules";
import type { ApiDeps } from "../deps";
import { withId } from "../http/problems";
import { listOf, pageOf, type Route, route } from "../http/route";
import { checkCallbackUrl } from "./known";

export const scheduleRoutes = ({ db, settings }: ApiDeps): Route[] => [
  route("GET /schedules", "List schedules, newest first", {
    returns: pageOf(schedule),
    handle: async ({ user }) => listOf(await listSchedules(db, user.id)),
  }),
  route("POST /schedules", "Schedule a task, once or recurring", {
    body: newSchedule,
    statuses: [201],
    returns: schedule,
    handle: ({ user, body }) => {
      checkCallbackUrl(settings, body.callbackUrl);
      return createSchedule(db, user.id, body);
    },
  }),
  route("GET /schedules/:id", "Read a schedule", {
    returns: schedule,
    handle: ({ user, params }) => withId("schedule", params.id, (id) => findSchedule(db, user.id, id)),
  }),
  route("PATCH /schedules/:id", "Change or pause a schedule", {
    body: scheduleChange,
    returns: schedule,
    handle: ({ user, params, body }) => {
      checkCallbackUrl(settings, body.callbackUrl);
      return withId("schedule", params.id, (id) => changeSchedule(db, user.id, id, body));
    },
  }),
  route("DELETE /schedules/:id", "Delete a schedule", {
    handle: ({ user, params }) => withId("schedule", params.id, (id) => deleteSchedule(db, user.id, id)),
  }),
];
