import { z } from "zod";
import {
  changeSchedule,
  createSchedule,
  deleteSchedule,
  findSchedule,
  listSchedules,
} from "../../db/queries/schedules";
import { InvalidSchedule, newSchedule, schedule, scheduleChange } from "../../domain/contracts/schedules";
import type { ApiDeps } from "../deps";
import { InvalidRequest, notFound, parseId } from "../http/problems";
import { listOf, pageOf, type Route, route } from "../http/route";
import { checkCallbackUrl } from "./known";

function nameFields(error: unknown): never {
  throw error instanceof InvalidSchedule ? new InvalidRequest(error.errors) : error;
}

async function withSchedule<Found>(
  given: unknown,
  act: (id: string) => Promise<Found | undefined | false>,
): Promise<Found> {
  const found = await act(parseId("schedule", given));
  if (!found) throw notFound("schedule", String(given));
  return found;
}

export function scheduleRoutes({ db, settings }: ApiDeps): Route[] {
  const path = "/schedules/:id";
  return [
    route(
      {
        method: "get",
        path: "/schedules",
        summary: "List schedules, newest first",
        returns: pageOf(schedule),
      },
      async ({ user }) => listOf(await listSchedules(db, user.id)),
    ),
    route(
      {
        method: "post",
        path: "/schedules",
        summary: "Schedule a task, once or recurring",
        body: newSchedule,
        statuses: [201],
        returns: schedule,
      },
      ({ user, body }) => {
        checkCallbackUrl(settings, body.callbackUrl);
        return createSchedule(db, user.id, body).catch(nameFields);
      },
    ),
    route({ method: "get", path, summary: "Read a schedule", returns: schedule }, ({ user, params }) =>
      withSchedule(params.id, (id) => findSchedule(db, user.id, id)),
    ),
    route(
      {
        method: "patch",
        path,
        summary: "Change or pause a schedule",
        body: scheduleChange,
        returns: schedule,
      },
      ({ user, params, body }) => {
        checkCallbackUrl(settings, body.callbackUrl);
        return withSchedule(params.id, (id) => changeSchedule(db, user.id, id, body).catch(nameFields));
      },
    ),
    route(
      { method: "delete", path, summary: "Delete a schedule", statuses: [204], returns: z.unknown() },
      ({ user, params }) => withSchedule(params.id, (id) => deleteSchedule(db, user.id, id)),
    ),
  ];
}
