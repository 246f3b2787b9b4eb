import { z } from "zod";
import { findSession, listMessages, listSessions } from "../../db/queries/sessions";
import type { User } from "../../db/queries/users";
import { message, type Session, session } from "../../domain/contracts/tasks";
import type { ApiDeps } from "../deps";
import { notFound, parseId } from "../http/problems";
import { pageOf, pageQuery, type Route, route } from "../http/route";

export async function getOwnSession({ db }: ApiDeps, user: User, given: unknown): Promise<Session> {
  const found = await findSession(db, user.id, parseId("session", given));
  if (!found) throw notFound("session", String(given));
  return found;
}

export function sessionRoutes(deps: ApiDeps): Route[] {
  const withMessages = z.object({ ...session.shape, messages: z.array(message) });
  return [
    route(
      {
        method: "get",
        path: "/sessions",
        summary: "List sessions, newest first",
        query: pageQuery(50, 200),
        returns: pageOf(session),
      },
      ({ user, query }) => listSessions(deps.db, user.id, query),
    ),
    route(
      {
        method: "get",
        path: "/sessions/:id",
        summary: "Read a session and its messages",
        returns: withMessages,
      },
      async ({ user, params }) => {
        const found = await getOwnSession(deps, user, params.id);
        return { ...found, messages: await listMessages(deps.db, found.id) };
      },
    ),
  ];
}
