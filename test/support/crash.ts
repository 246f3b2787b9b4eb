import { pino } from "pino";
import { parseSettings } from "../../domain/settings";
import { startServer } from "../../server";
import { apiAt } from "./api";
import { createDatabase, held, NOTHING } from "./database";
import { type Call, delegate, type Reply, say, type Script, startModel } from "./model";
import { createPlace } from "./process";
import { environmentFor } from "./server";

/** Three calls, one after the other, so that a crash can catch only one of them. */
export function oneDelegation({ agent, turn, news }: Call): Reply {
  if (agent !== "butler") return say("The library.");
  return turn === 1 ? { ...delegate("research", "Find a venue"), text: "Asking." } : say(news.join());
}

async function startApi(script: Script, recovery: object) {
  const [database, model] = await Promise.all([createDatabase({ connections: 1 }), startModel(script)]);
  const toml = { recovery: { lease: "2s", ...recovery }, temporal: { taskQueue: database.name } };
  const env = environmentFor(database.url, model);
  const place = createPlace(toml, env);
  const server = await startServer({
    settings: parseSettings(toml, env),
    env,
    log: pino({ level: "silent" }),
    say: () => {},
    roles: { api: true, worker: false },
  });
  return {
    ...apiAt(() => server.url!),
    model,
    db: database.db,
    temporal: server.services.client,
    worker: (dieAt?: string) => place.worker({ dieAt }),
    async close() {
      await Promise.all([place.close(), server.stop(), model.close(), database.close()]);
    },
  };
}

export type Api = Awaited<ReturnType<typeof startApi>>;

/** The API alone, in this process; the test brings its own worker processes. Nothing may be held afterwards. */
export async function withApi(script: Script, recovery: object, test: (api: Api) => Promise<void>) {
  const api = await startApi(script, recovery);
  try {
    await test(api);
    expect(api.model.faults).toEqual([]);
    expect(await held(api.db)).toEqual(NOTHING);
  } finally {
    await api.close();
  }
}

/** Checks that the ids have no gap and that the task ended once. Returns what a client shows, step by step. */
export function expectWholeStream(events: any[]): string[] {
  expect(events.map(({ id }) => id)).toEqual(events.map((_, index) => index + 1));
  expect(events.filter(({ type }) => /^task\.(completed|failed|cancelled)/.test(type))).toEqual([
    { ...events.at(-1), type: "task.completed" },
  ]);
  const shown = new Map<number, string>();
  for (const { type, step, text } of events) {
    if (type === "text.delta") shown.set(step, (shown.get(step) ?? "") + text);
    if (type === "text.reset") shown.delete(step);
  }
  return [...shown.values()];
}

export const countOf = (events: any[], type: string) => events.filter((event) => event.type === type).length;
