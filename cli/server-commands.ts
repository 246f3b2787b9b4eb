/** The commands that run the server's own code, and not a client of it. */
import { ButlerError } from "../domain/errors";
import { DEMO_MODEL } from "../domain/models/routing";
import { type Environment, needsKeys } from "../domain/settings";
import { type RunningServer, type ServerOptions, startServer } from "../server";
import { loadSettings } from "../server/load-settings";
import { createLogger, installTemporalRuntime } from "../server/log";
import { checkOpenWorkflows } from "../server/operations/replay-check";
import { useProxy } from "../server/proxy";
import { watchOnce } from "../server/watch";
import { every } from "../workers/every";
import { ErrorLog } from "../workers/watchdog/error-log";
import { type Format, print, printJson, say } from "./output";
import { stopRequested } from "./signals";

function launch(
  env: Environment,
  roles: ServerOptions["roles"],
  forgetKeys?: boolean,
): Promise<RunningServer> {
  const settings = loadSettings(env);
  const errors = new ErrorLog();
  const log = createLogger(settings.env.BUTLER_LOG_LEVEL, errors);
  installTemporalRuntime(log);
  return startServer({ settings, env, log, say, errors, roles, forgetKeys });
}

/**
 * For one command. It is no restart, and its end is no outage, so the watchdog stays out.
 * On a port of its own, it is found only by commands that share its home, which it waits for.
 */
export function startPassingServer(): Promise<RunningServer> {
  return launch({ BUTLER_LOG_LEVEL: "error", ...process.env, BUTLER_PORT: "0" }, { api: true, worker: true });
}

export interface StartOptions extends Format {
  forgetKeys?: boolean;
}

export async function start({ forgetKeys, json }: StartOptions, only?: "api" | "worker"): Promise<void> {
  if (only) requireSharedServices(only);
  const stop = stopRequested();
  const roles = { api: only !== "worker", worker: only !== "api", watchdog: true };
  const server = await launch(process.env, roles, forgetKeys);
  const { settings, temporalUiUrl = null, target } = server.services;
  const { url = null } = server;
  const model = (await server.defaultModel()) ?? null;
  if (json) printJson({ url, temporalAddress: target.connection.address, temporalUiUrl, model });
  else
    print(
      [
        `${only ? { api: "Butler's API", worker: "Butler's worker" }[only] : "Butler"} is ready. Ctrl-C stops it.`,
        url && `  Console and API  ${url}`,
        temporalUiUrl
          ? `  Temporal Web UI  ${temporalUiUrl}`
          : `  Temporal         ${target.connection.address}`,
        `  Model            ${describeModel(model)}`,
        url &&
          needsKeys(settings) &&
          "Requests need an API key. Make the first with `butler users add NAME --admin`.",
      ]
        .filter(Boolean)
        .join("\n"),
    );
  await Promise.race([stop, server.failed]).finally(() => server.stop());
}

function describeModel(model: string | null): string {
  if (model === DEMO_MODEL)
    return "demo (for real answers, set ANTHROPIC_API_KEY or OPENAI_API_KEY, or add a provider in the console)";
  return model ?? "none: give a provider a model, or add a route";
}

/** Embedded services belong to one process, so the other role could never join. */
function requireSharedServices(role: string): void {
  const { env } = loadSettings(process.env);
  const missing = (["DATABASE_URL", "TEMPORAL_ADDRESS"] as const).filter((name) => !env[name]);
  if (missing.length > 0)
    throw new ButlerError(
      "invalid_settings",
      `butler ${role} needs ${missing.join(" and ")}. For embedded services, use \`butler start\`.`,
    );
}

export async function replayCheck({ json }: Format): Promise<number> {
  const settings = loadSettings(process.env);
  installTemporalRuntime(createLogger("silent"));
  const { checked, stranded } = await checkOpenWorkflows(settings, process.env);
  if (json) printJson({ checked, stranded });
  else {
    for (const { workflowId, reason } of stranded) print(`${workflowId}: ${reason}`);
    print(
      stranded.length > 0
        ? `${stranded.length} of ${checked} open workflows would be stranded on their histories. After the upgrade their tasks go on by themselves, in new runs.`
        : `All ${checked} open workflows replay on this version.`,
    );
  }
  return stranded.length > 0 ? 1 : 0;
}

/** Returns 1 if the last pass found anything. */
export async function watch({ once, json }: Format & { once?: boolean }): Promise<number> {
  const settings = loadSettings(process.env);
  await useProxy(process.env, settings.env.BUTLER_URL);
  const log = createLogger(settings.env.BUTLER_LOG_LEVEL);
  let found = 0;
  async function pass(): Promise<void> {
    const findings = await watchOnce(settings, process.env, log);
    found = findings.length;
    if (json)
      printJson({
        findings: findings.map(({ kind, message, taskId = null }) => ({ kind, message, taskId })),
      });
    else if (once)
      for (const { kind, message, taskId } of findings)
        print(`${kind}: ${message}${taskId ? ` (task ${taskId})` : ""}`);
  }
  const stopping = new AbortController();
  if (!once) void stopRequested().then(() => stopping.abort());
  await (once ? pass() : every(settings.watchdog.l1Every, stopping.signal, log, pass));
  return found > 0 ? 1 : 0;
}
