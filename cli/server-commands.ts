/** The commands that run the server's own code, and not a client of it. */
import { DEMO_MODEL } from "../domain/routing";
import { type Environment, needsKeys } from "../domain/settings";
import { ErrorLog } from "../workers/error-log";
import { every } from "../workers/every";
import { loadSettings } from "../workers/load-settings";
import { createLogger, installTemporalRuntime } from "../workers/log";
import { checkOpenWorkflows } from "../workers/replay-check";
import { type RunningServer, type ServerOptions, startServer } from "../workers/server";
import { watchOnce } from "../workers/watch";
import { forTerminal } from "./progress";
import { stopRequested } from "./signals";

const say = (line: string): void => console.error(line);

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

/** For one command. It is no restart, and its end is no outage, so the watchdog stays out. */
export function startPassingServer(): Promise<RunningServer> {
  return launch({ BUTLER_PORT: "0", BUTLER_LOG_LEVEL: "error", ...process.env }, { api: true, worker: true });
}

export async function start({ forgetKeys }: { forgetKeys?: boolean }): Promise<void> {
  const stop = stopRequested();
  const server = await launch(process.env, { api: true, worker: true, watchdog: true }, forgetKeys);
  const { settings, temporalUiUrl, target } = server.services;
  const model = (await server.defaultModel()) ?? "none: give a provider a model, or add a route";
  console.log(
    [
      "Butler is ready. Ctrl-C stops it.",
      `  API              ${server.url}`,
      temporalUiUrl
        ? `  Temporal Web UI  ${temporalUiUrl}`
        : `  Temporal         ${target.connection.address}`,
      `  Model            ${model === DEMO_MODEL ? "demo (set ANTHROPIC_API_KEY or OPENAI_API_KEY for real answers)" : model}`,
      ...(needsKeys(settings)
        ? ["Requests need an API key. Make the first with `butler users add NAME --admin`."]
        : []),
    ].join("\n"),
  );
  await Promise.race([stop, server.failed]).finally(() => server.stop());
}

export async function replayCheck(): Promise<number> {
  const settings = loadSettings(process.env);
  installTemporalRuntime(createLogger("silent"));
  const { checked, stranded } = await checkOpenWorkflows(settings, process.env);
  for (const { workflowId, reason } of stranded) console.log(`${workflowId}: ${reason}`);
  console.log(
    stranded.length > 0
      ? `${stranded.length} of ${checked} open workflows would be stranded. Let them end, or cancel them and replay them after the upgrade.`
      : `All ${checked} open workflows replay on this version.`,
  );
  return stranded.length > 0 ? 1 : 0;
}

/** Returns 1 if the last pass found anything. */
export async function watch({ once }: { once?: boolean }): Promise<number> {
  const settings = loadSettings(process.env);
  const log = createLogger(settings.env.BUTLER_LOG_LEVEL);
  let found = 0;
  async function pass(): Promise<void> {
    const findings = await watchOnce(settings, process.env, log);
    found = findings.length;
    if (once)
      for (const { kind, message, taskId } of findings)
        console.log(forTerminal(`${kind}: ${message}${taskId ? ` (task ${taskId})` : ""}`));
  }
  const stopping = new AbortController();
  if (!once) void stopRequested().then(() => stopping.abort());
  await (once ? pass() : every(settings.watchdog.l1Every, stopping.signal, log, pass));
  return found > 0 ? 1 : 0;
}
