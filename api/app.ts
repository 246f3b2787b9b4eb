import { isUtf8 } from "node:buffer";
import express, { type Express } from "express";
import { z } from "zod";
import { getLocalUser, type User } from "../db/users";
import { ButlerError } from "../domain/errors";
import { alertRoutes } from "./alerts";
import { controlRoutes } from "./control";
import type { ApiDeps } from "./deps";
import { eventRoutes } from "./events";
import { healthRoutes } from "./health";
import { metricsRoutes } from "./metrics";
import { describeApi } from "./openapi";
import { refuseForeigners } from "./origin";
import { notFound, sendProblems } from "./problems";
import { type Route, route } from "./route";
import { sessionRoutes } from "./sessions";
import { taskRoutes } from "./tasks";

const NOBODY = {} as User;

/** Decoding would turn other encodings into U+FFFD without a word, and a model would be paid to read that. */
function requireUtf8(_request: unknown, _response: unknown, body: Buffer): void {
  if (!isUtf8(body))
    throw new ButlerError("unsupported_encoding", "The body is not valid UTF-8. Send UTF-8.");
}

export function createApp(deps: ApiDeps): Express {
  let description: object | undefined;
  const routes: Route[] = [
    ...[
      taskRoutes,
      eventRoutes,
      controlRoutes,
      sessionRoutes,
      alertRoutes,
      healthRoutes,
      metricsRoutes,
    ].flatMap((declare) => declare(deps)),
    route(
      {
        method: "get",
        path: "/openapi.json",
        summary: "This description",
        returns: z.unknown(),
        isPublic: true,
      },
      () => Promise.resolve((description ??= describeApi(routes))),
    ),
  ];

  const app = express().disable("x-powered-by").disable("etag");
  app.use(refuseForeigners(deps.settings));
  // Any content type, as `curl -d` sends JSON as a form. The Origin check is what keeps real forms out.
  app.use(express.json({ limit: "1mb", type: () => true, strict: false, verify: requireUtf8 }));

  let localUser: User | undefined;
  for (const declared of routes) {
    app[declared.method](declared.path, async (request, response) => {
      await declared.serve(
        request,
        response,
        declared.isPublic ? NOBODY : (localUser ??= await getLocalUser(deps.db)),
      );
    });
  }
  for (const path of new Set(routes.map((declared) => declared.path))) {
    const allowed = routes
      .filter((declared) => declared.path === path)
      .map(({ method }) => method.toUpperCase());
    app.all(path, (request, response) => {
      response.set("allow", allowed.join(", "));
      throw new ButlerError(
        "method_not_allowed",
        `${path} takes ${allowed.join(" and ")}, not ${request.method}.`,
      );
    });
  }
  app.use((request) => {
    throw notFound("route", `${request.path}; /openapi.json lists them`);
  });
  return app.use(sendProblems(deps.log));
}
