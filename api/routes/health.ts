import { z } from "zod";
import { ping } from "../../db/queries/health";
import { ButlerError } from "../../domain/errors";
import type { ApiDeps } from "../deps";
import { type Route, route } from "../http/route";

const ok = z.object({ status: z.literal("ok") });

export function healthRoutes({ db, dispatcher }: ApiDeps): Route[] {
  const probe = { method: "get", returns: ok, access: "public" } as const;
  return [
    route({ ...probe, path: "/healthz", summary: "200 while the process is alive" }, () =>
      Promise.resolve({ status: "ok" as const }),
    ),
    route({ ...probe, path: "/readyz", summary: "200 if tasks can run, else 503" }, async () => {
      const [, isReady] = await Promise.all([ping(db), dispatcher.isReady()]);
      if (!isReady)
        throw new ButlerError("not_ready", "Temporal can't be reached, or no worker has connected to it.");
      return { status: "ok" as const };
    }),
  ];
}
