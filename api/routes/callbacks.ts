import { z } from "zod";
import { getCallbackSecret } from "../../db/queries/callbacks";
import type { ApiDeps } from "../deps";
import { type Route, route } from "../http/route";

export const callbackRoutes = ({ db }: ApiDeps): Route[] => [
  route("GET /callbacks/secret", "Read the secret that your callbacks are signed with", {
    returns: z.object({ secret: z.string() }),
    handle: async ({ user, response }) => {
      response.set("cache-control", "no-store");
      return { secret: await getCallbackSecret(db, user.id) };
    },
  }),
];
