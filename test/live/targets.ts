/** What the cases run on: a server, a wire format and a model. */
import { quoteFor } from "../../activities/models/prices";
import { type Format, FORMATS } from "./formats";
import { LOCAL_MODEL, type ModelServer, startLiteLlm, startLlamaCpp, startOllamaWith } from "./servers";
import { getProgram, getWeights, Unavailable, type Weights } from "./supplies";

export interface Target {
  name: string;
  format: Format;
  /** Butler's name for the provider, and the provider's for the model. */
  provider: string;
  model: string;
  /** Whether its requests go through `steer`. */
  isSteered?: boolean;
  /** Set for a provider that charges. */
  apiKey?: string;
  /** Rejects with `Unavailable` if something can't be had. */
  fetch(): Promise<Supplies>;
  start(supplies: Supplies, contextTokens?: number): Promise<ModelServer>;
}

export interface Supplies {
  weights?: Weights;
  programs?: Record<string, string>;
}

const SMALL = ["HuggingFaceTB/SmolLM2-135M-Instruct"];
const ABLE = ["Qwen/Qwen3-0.6B", "Qwen/Qwen2.5-1.5B-Instruct", "HuggingFaceTB/SmolLM2-1.7B-Instruct"];

const chat = FORMATS["Chat Completions"];

function fetching(models: string[], ...names: Parameters<typeof getProgram>[0][]) {
  return async (): Promise<Supplies> => {
    const programs: Record<string, string> = {};
    for (const name of names) programs[name] = await getProgram(name);
    return { programs, weights: await getWeights(models) };
  };
}

const onLlamaCpp = ({ programs, weights }: Supplies, contextTokens?: number) =>
  startLlamaCpp(programs!["llama-server"]!, weights!, contextTokens);

const QUICK: Target[] = Object.entries(FORMATS).map(([name, format]) => ({
  name: `llama.cpp, ${name}, steered`,
  format,
  provider: "llamacpp",
  model: LOCAL_MODEL,
  isSteered: true,
  fetch: fetching(SMALL, "llama-server"),
  start: onLlamaCpp,
}));

function slowTargets({ LIVE_MODEL }: NodeJS.ProcessEnv): Target[] {
  const able = LIVE_MODEL ? [LIVE_MODEL] : ABLE;
  return [
    {
      name: "LiteLLM, Chat Completions, steered",
      format: chat,
      provider: "litellm",
      model: LOCAL_MODEL,
      isSteered: true,
      fetch: fetching(SMALL, "llama-server", "litellm"),
      start: async (supplies, contextTokens) =>
        startLiteLlm(supplies.programs!.litellm!, await onLlamaCpp(supplies, contextTokens)),
    },
    {
      name: "Ollama, Chat Completions, unaided",
      format: chat,
      provider: "ollama",
      model: LOCAL_MODEL,
      fetch: fetching(able, "ollama"),
      start: ({ programs, weights }) => startOllamaWith(programs!.ollama!, weights!),
    },
  ];
}

const HOSTED = [
  {
    provider: "anthropic",
    model: "claude-haiku-5-5",
    format: FORMATS.Messages,
    url: "https://api.anthropic.com",
  },
  { provider: "openai", model: "gpt-6-luna", format: FORMATS.Responses, url: "https://api.openai.com" },
];

function hostedTargets(env: NodeJS.ProcessEnv): Target[] {
  return HOSTED.map(({ provider, format, ...usual }) => {
    const prefix = provider.toUpperCase();
    const apiKey = env[`${prefix}_API_KEY`];
    const model = env[`LIVE_${prefix}_MODEL`] ?? usual.model;
    const url = (env[`${prefix}_BASE_URL`] ?? usual.url).replace(/(\/v1)?\/?$/, "");
    async function fetch() {
      if (!apiKey) throw new Unavailable(`${prefix}_API_KEY is not set`);
      if (quoteFor(`${provider}/${model}`, 1000, {}).inputUsd === 0)
        throw new Unavailable(`${model} has no known price, so no cost cap would hold`);
      return {};
    }
    const start = async () => ({ url, stop: async () => undefined });
    return { name: `${provider}, hosted`, format, provider, model, apiKey, fetch, start };
  });
}

/** The quick part never has a hosted target, whatever keys are set. */
export function chooseTargets(env: NodeJS.ProcessEnv): Target[] {
  const all = env.LIVE_QUICK ? QUICK : [...QUICK, ...slowTargets(env), ...hostedTargets(env)];
  const chosen = all.filter(({ name }) => new RegExp(env.LIVE_TARGETS ?? "", "i").test(name));
  if (chosen.length === 0)
    throw new Error(`LIVE_TARGETS matches none of: ${all.map(({ name }) => name).join("; ")}`);
  return chosen;
}

export async function prepareTarget(target: Target): Promise<{ supplies?: Supplies; missing?: string }> {
  try {
    return { supplies: await target.fetch() };
  } catch (error) {
    if (error instanceof Unavailable) return { missing: error.message };
    throw error;
  }
}
