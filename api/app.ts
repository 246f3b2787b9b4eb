import { isUtf8 } from "node:buffer";
import express, { type Express } from "express";
import { z } from "zod";
import type { User } from "../db/users";
import { ButlerError } from "../domain/errors";
import { alertRoutes } from "./alerts";
import { assistantRoutes } from "./assistants";
import { createGate } from "./auth";
import { callbackRoutes } from "./callbacks";
import { serveConsole } from "./console";
import { controlRoutes } from "./control";
import { councilRoutes } from "./councils";
import type { ApiDeps } from "./deps";
import { eventRoutes } from "./events";
import { fileRoutes } from "./files";
import { healthRoutes } from "./health";
import { memoryRoutes } from "./memories";
import { metricsRoutes } from "./metrics";
import { openAiRoutes } from "./openai";
import { describeApi } from "./openapi";
import { refuseForeigners } from "./origin";
import { notFound, sendProblems } from "./problems";
import { providerRoutes } from "./providers";
import { type Route, route } from "./route";
import { routeRoutes } from "./routes";
import { scheduleRoutes } from "./schedules";
import { sessionRoutes } from "./sessions";
import { taskRoutes } from "./tasks";
import { toolRoutes } from "./tools";
import { usageRoutes } from "./usage";
import { userRoutes } from "./users";

const ROUTES = [
  taskRoutes,
  eventRoutes,
  controlRoutes,
  sessionRoutes,
  councilRoutes,
  openAiRoutes,
  memoryRoutes,
  fileRoutes,
  scheduleRoutes,
  callbackRoutes,
  providerRoutes,
  routeRoutes,
  assistantRoutes,
  toolRoutes,
  userRoutes,
  usageRoutes,
  alertRoutes,
  healthRoutes,
  metricsRoutes,
];

/** Decoding would turn other encodings into U+FFFD without a word, and a model would be paid to read that. */
function requireUtf8(_request: unknown, _response: unknown, body: Buffer): void {
  if (!isUtf8(body))
    throw new ButlerError("unsupported_encoding", "The body is not valid UTF-8. Send UTF-8.");
}

export function createApp(deps: ApiDeps): Express {
  let description: object | undefined;
  const routes: Route[] = [
    ...ROUTES.flatMap((declare) => declare(deps)),
    route(
      {
        method: "get",
        path: "/openapi.json",
        summary: "This description",
        returns: z.unknown(),
        access: "public",
      },
      () => Promise.resolve((description ??= describeApi(routes))),
    ),
  ];

  const app = express().disable("x-powered-by").disable("etag");
  app.use(refuseForeigners(deps.settings));
  app.use(serveConsole());
  // Any content type, as `curl -d` sends JSON as a form. The Origin check is what keeps real forms out.
  const readJson = express.json({ limit: "1mb", type: () => true, strict: false, verify: requireUtf8 });
  const admit = createGate(deps);
  for (const declared of routes) {
    const readers = declared.takesFile ? [] : [readJson];
    app[declared.method](declared.path, admit(declared.access), ...readers, (request, response) =>
      declared.serve(request, response, response.locals.user as User),
    );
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
