import { z } from "zod";
import { listAlerts } from "../db/watchdog/alerts";
import { listPasses } from "../db/watchdog/processes";
import { alert, alertKind } from "../domain/alerts";
import { timestamp } from "../domain/tasks";
import type { ApiDeps } from "./deps";
import { pageOf, pageQuery, type Route, route } from "./route";

export function alertRoutes({ db }: ApiDeps): Route[] {
  const query = pageQuery(50, 200).extend({ kind: alertKind.optional(), open: z.stringbool().optional() });
  const layers = z.object({
    layers: z.array(z.object({ layer: z.enum(["l1", "l2", "l3"]), lastRanAt: timestamp.nullable() })),
  });
  return [
    route(
      { method: "get", path: "/alerts", summary: "List alerts, newest first", query, returns: pageOf(alert) },
      (call) =>
        listAlerts(db, { ...call.query, userId: call.user.role === "admin" ? undefined : call.user.id }),
    ),
    route(
      {
        method: "get",
        path: "/watchdog",
        summary: "When each layer of the watchdog last ran",
        returns: layers,
      },
      async () => ({ layers: await listPasses(db) }),
    ),
  ];
}
