import { z } from "zod";
import {
  createKey,
  createUser,
  findUser,
  listKeys,
  listUsers,
  revokeKey,
  updateUser,
  type User,
} from "../../db/queries/users";
import { id } from "../../domain/contracts/tasks";
import { apiKey, newUser, user as userSchema, userChange } from "../../domain/contracts/users";
import { ButlerError } from "../../domain/errors";
import type { ApiDeps } from "../deps";
import { requireAdmin } from "../http/auth";
import { notFound, parseId } from "../http/problems";
import { listOf, pageOf, type Route, route } from "../http/route";

const newKey = z.string().describe("Shown only this once.");

export function userRoutes({ db }: ApiDeps): Route[] {
  /** By id, by name, or `me`. To a member, nobody else exists. */
  async function get({ user, params }: { user: User; params: Record<string, unknown> }): Promise<User> {
    const found = params.id === "me" ? user : await findUser(db, String(params.id));
    if (!found || (found.id !== user.id && user.role !== "admin")) throw notFound("user", String(params.id));
    return found;
  }

  const path = "/users/:id";
  return [
    route(
      { method: "get", path: "/users", summary: "List users", access: "admin", returns: pageOf(userSchema) },
      async () => listOf(await listUsers(db)),
    ),
    route(
      {
        method: "post",
        path: "/users",
        summary: "Add a user, with a first key",
        access: "admin",
        body: newUser,
        statuses: [201],
        returns: z.object({ ...userSchema.shape, key: newKey }),
      },
      ({ body }) =>
        db.transaction(async (tx) => {
          const created = await createUser(tx, body);
          return { ...created, key: (await createKey(tx, created.id)).key };
        }),
    ),
    route(
      { method: "get", path, summary: "Read a user, by id, by name or as `me`", returns: userSchema },
      get,
    ),
    route(
      {
        method: "patch",
        path,
        summary: "Change a user's time zone, or as an admin their role and limits",
        body: userChange,
        returns: userSchema,
      },
      async (call) => {
        const { body, user } = call;
        const changed = await get(call);
        if (body.role || body.limits) requireAdmin(user, "change a role or limits");
        if (body.role === "member" && (changed.id === user.id || changed.name === "local")) {
          throw new ButlerError(
            "read_only",
            "Neither you nor the local user can be made a member by you: there might be no admin left.",
          );
        }
        return updateUser(db, changed.id, body);
      },
    ),
    route(
      { method: "get", path: `${path}/keys`, summary: "List a user's API keys", returns: pageOf(apiKey) },
      async (call) => listOf(await listKeys(db, (await get(call)).id)),
    ),
    route(
      {
        method: "post",
        path: `${path}/keys`,
        summary: "Make an API key",
        statuses: [201],
        returns: z.object({ id, key: newKey }),
      },
      async (call) => createKey(db, (await get(call)).id),
    ),
    route(
      {
        method: "delete",
        path: `${path}/keys/:keyId`,
        summary: "Revoke an API key",
        statuses: [204],
        returns: z.unknown(),
      },
      async (call) => {
        const keyId = parseId("key", call.params.keyId);
        if (!(await revokeKey(db, (await get(call)).id, keyId))) throw notFound("key", keyId);
      },
    ),
  ];
}
