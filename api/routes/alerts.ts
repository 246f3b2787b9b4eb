import { z } from "zod";
import { listAlerts } from "../../db/queries/watchdog/alerts";
import { listPasses } from "../../db/queries/watchdog/processes";
import { alert, alertKind, watchdogState } from "../../domain/contracts/alerts";
import type { ApiDeps } from "../deps";
import { pageOf, pageQuery, type Route, route } from "../http/route";

export function alertRoutes({ db }: ApiDeps): Route[] {
  const query = pageQuery(50, 200).extend({ kind: alertKind.optional(), open: z.stringbool().optional() });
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
        returns: watchdogState,
      },
      async () => ({ layers: await listPasses(db) }),
    ),
  ];
}
