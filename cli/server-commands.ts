/** The commands that run the server's own code, and not a client of it. */
import { chooseRoute, DEMO_MODEL } from "../domain/routing";
import { providersFromEnvironment } from "../domain/settings";
import { loadSettings } from "../workers/load-settings";
import { createLogger, installTemporalRuntime } from "../workers/log";
import { checkOpenWorkflows } from "../workers/replay-check";
import { type RunningServer, startServer } from "../workers/server";
import { stopRequested } from "./signals";

const say = (line: string): void => console.error(line);

export function startOwnServer(defaults: Record<string, string> = {}): Promise<RunningServer> {
  const env = { ...defaults, ...process.env };
  const settings = loadSettings(env);
  const log = createLogger(settings.env.BUTLER_LOG_LEVEL);
  installTemporalRuntime(log);
  return startServer({ settings, env, log, say, roles: { api: true, worker: true } });
}

export async function start(): Promise<void> {
  const stop = stopRequested();
  const server = await startOwnServer();
  const { settings, temporalUiUrl, target } = server.services;
  const providers = providersFromEnvironment(settings.env).map(({ name }) => name);
  const [model] = chooseRoute("strong", {
    requested: null,
    forced: settings.env.BUTLER_MODEL,
    providers,
  }).models;
  console.log(
    [
      "Butler is ready. Ctrl-C stops it.",
      `  API              ${server.url}`,
      temporalUiUrl
        ? `  Temporal Web UI  ${temporalUiUrl}`
        : `  Temporal         ${target.connection.address}`,
      `  Model            ${model === DEMO_MODEL ? "demo (set ANTHROPIC_API_KEY or OPENAI_API_KEY for real answers)" : model}`,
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
