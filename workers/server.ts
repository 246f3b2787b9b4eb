import path from "node:path";
import type { Deps } from "../activities/deps";
import { createApp } from "../api/app";
import { watchChanges } from "../db/changes";
import { checkForcedModel } from "../domain/settings";
import { Cleanups } from "./cleanups";
import type { ErrorLog } from "./error-log";
import { listen } from "./http";
import { lockHome } from "./local";
import { type ServiceOptions, type Services, startServices } from "./services";
import { startWatchdog } from "./watchdog";
import { startWorker } from "./worker";

export interface ServerOptions extends ServiceOptions {
  roles: { api: boolean; worker: boolean; watchdog?: boolean };
  /** What `log` has been given as errors. */
  errors?: ErrorLog;
  reach?: Deps["reach"];
}

export interface RunningServer {
  /** Absent without the API. */
  url?: string;
  services: Services;
  /** Rejects if the worker gives up by itself, and otherwise never settles before `stop`. */
  failed: Promise<void>;
  stop(): Promise<void>;
}

export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { settings, roles, log } = options;
  const cleanups = new Cleanups(log);
  try {
    if (roles.worker) checkForcedModel(settings.env);
    const { BUTLER_HOME, DATABASE_URL, TEMPORAL_ADDRESS } = settings.env;
    const home = DATABASE_URL && TEMPORAL_ADDRESS ? undefined : await lockHome(path.resolve(BUTLER_HOME));
    if (home) cleanups.add(() => home.release());
    const http = roles.api
      ? cleanups.own(await listen(settings.env.BUTLER_HOST, settings.env.BUTLER_PORT))
      : undefined;
    const services = await startServices(options, cleanups);
    const worker = roles.worker ? await startWorker(services, options.reach) : undefined;
    const parts: ({ stop(): Promise<void> } | undefined)[] = [worker, http];
    cleanups.add(() => Promise.all(parts.map(async (part) => part?.stop())));
    const served = (["api", "worker"] as const).filter((role) => roles[role]);
    if (roles.watchdog) parts.push(await startWatchdog(services, served, options.errors));
    if (http) {
      const changes = watchChanges(services.listenUrl);
      cleanups.add(() => changes.close());
      http.serve(createApp({ ...services, changes }));
    }
    await home?.announce({
      url: http?.url,
      temporalAddress: services.target.connection.address,
      temporalUiUrl: services.temporalUiUrl,
      // The operator's own URL, with its password, is not ours to write down.
      databaseUrl: DATABASE_URL ? undefined : services.listenUrl,
    });
    return {
      url: http?.url,
      services,
      failed: worker?.done ?? new Promise(() => {}),
      stop: () => cleanups.run(),
    };
  } catch (error) {
    await cleanups.run();
    throw error;
  }
}
