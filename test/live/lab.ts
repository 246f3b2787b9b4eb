/** One target's server, the pass-through, and a Butler as `npm start` runs it. */
import path from "node:path";
import { apiAt } from "../support/api";
import { createPlace } from "../support/process";
import { until } from "../support/wait";
import { eventsIn, startPassThrough } from "./pass-through";
import { LOGS } from "./process";
import { type Cue, steer } from "./steering";
import type { Supplies, Target } from "./targets";

/** All that one run may spend at one provider. Butler's `daily_cost` brake enforces it. */
const COST_CAP_USD = 1;

const WAIT_SECONDS = 60;
const SLOW_MODEL_MS = 10 * 60_000;

export interface LabOptions {
  target: Target;
  supplies: Supplies;
  /** The model's window. Butler is not told. */
  contextTokens?: number;
  compactAt?: number;
}

/** For the tests of one `describe`. The function that it returns gives their lab. */
export function useLab(options: LabOptions): () => Lab {
  const closers: (() => Promise<void>)[] = [];
  let lab: Lab;
  beforeAll(async () => {
    lab = await openLab(options, (close) => closers.unshift(close));
  });
  afterEach(() => lab?.reset());
  afterAll(async () => {
    for (const close of closers) await close();
  });
  return () => lab;
}

/** Each thing is handed to `onClose` as it starts, so that a start that fails leaves nothing behind. */
async function openLab(
  { target, supplies, contextTokens, compactAt }: LabOptions,
  onClose: (close: () => Promise<void>) => void,
) {
  const { format, provider, model, apiKey, isSteered } = target;
  const cues: Cue[] = [];

  const server = await target.start(supplies, contextTokens);
  onClose(() => server.stop());
  const wire = await startPassThrough({
    upstream: server.url,
    logFile: path.join(LOGS, `${target.name.replace(/\W+/g, "-")}.jsonl`),
    change: (body) => (isSteered ? steer(body, format, cues.shift()) : body),
  });
  onClose(() => wire.close());

  // A hosted model's thoughts count against the cap.
  const maxOutputTokens = apiKey ? 4000 : 300;
  const place = createPlace({
    limits: { dailyCostUsd: COST_CAP_USD, maxOutputTokens, maxModelCalls: 20 },
    tasks: { compactAt, retryProviderFor: "20s" },
  });
  onClose(() => place.close());
  let butler = await place.start();
  const api = apiAt(() => butler.url);
  const baseUrl = wire.url + format.suffix;
  await api.post("/providers", {
    name: provider,
    kind: format.kind,
    baseUrl,
    model,
    apiKey: apiKey ?? "none",
  });
  // Hosted models that think refuse a temperature.
  const settings = apiKey ? {} : { temperature: 0 };
  for (const tier of ["strong", "cheap"])
    await api.post("/routes", { tier, model: `${provider}/${model}`, settings });

  async function settled(id: string) {
    for (;;) {
      const task = await api.get(`/tasks/${id}?wait=${WAIT_SECONDS}`);
      if (task.status !== "queued" && task.status !== "running") return task;
    }
  }
  const start = (task: object) => api.start({ interactive: false, ...task });

  return {
    api,
    server,
    wire,
    start,
    settled,
    run: async (task: object) => settled((await start(task)).id),
    /** What a steered model does on its next calls. Any other has only the words of its task. */
    cue: (...next: Cue[]) => void cues.push(...next),

    /** Resolves while the Butler's first reply is being written. */
    async untilMidStream(id: string) {
      // A model that is left to itself may begin with a call, which has no text.
      if (!isSteered) {
        await until(() => wire.exchanges[0]?.response, SLOW_MODEL_MS);
        return;
      }
      for await (const event of api.events(id)) if (event.type === "text.delta") return;
      throw new Error("The task ended before any text came.");
    },
    async killAndRestart() {
      await butler.stop("SIGKILL");
      butler = await place.start();
    },

    /** The sum of what the server itself reported, over the replies that reached Butler whole. */
    serversCounts() {
      const counts = wire.exchanges
        .filter(({ isHeld }) => !isHeld)
        .flatMap((exchange) => format.countsIn(eventsIn(exchange)) ?? []);
      const sum = (key: keyof (typeof counts)[number]) =>
        counts.reduce((total, each) => total + each[key], 0);
      return {
        inputTokens: sum("inputTokens"),
        outputTokens: sum("outputTokens"),
        cachedTokens: sum("cachedTokens"),
      };
    },

    /** Whether this request of the case, counted from the end if negative, holds the text. */
    wasSent: (text: string, at: number) =>
      JSON.stringify(wire.exchanges.at(at)!.request).includes(JSON.stringify(text.trim()).slice(1, -1)),
    toolSteps: async (id: string) => (await api.steps(id)).filter(({ kind }) => kind === "tool"),

    /** So that a case that failed leaves nothing running for the next. */
    async reset() {
      const { items } = await api.get("/tasks?status=running");
      for (const { id } of items) await api.post(`/tasks/${id}/cancel`);
      await until(() => wire.exchanges.every(({ isOpen }) => !isOpen), SLOW_MODEL_MS);
      cues.length = 0;
      wire.reset();
    },
  };
}

export type Lab = Awaited<ReturnType<typeof openLab>>;
