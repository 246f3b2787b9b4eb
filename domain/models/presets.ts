/** The services that Butler knows by name, and how the environment reaches them. */
import { z } from "zod";
import type { ProviderEndpoint } from "./model";

export const apiKind = z.enum(["anthropic", "openai", "openai-compatible", "gemini"]);
export type ApiKind = z.infer<typeof apiKind>;

export interface ApiProvider extends ProviderEndpoint {
  kind: ApiKind;
}

export interface PresetDefinition {
  kind: ApiKind;
  baseUrl?: string;
  /** Set for a server on the user's own hardware, which needs no key and charges nothing. */
  local?: { start: string; getModel?: string };
}

const kind = "openai-compatible";
const DEFINITIONS = {
  anthropic: { kind: "anthropic" },
  openai: { kind: "openai" },
  gemini: { kind: "gemini", baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai" },
  xai: { kind, baseUrl: "https://api.x.ai/v1" },
  openrouter: { kind, baseUrl: "https://openrouter.ai/api/v1" },
  groq: { kind, baseUrl: "https://api.groq.com/openai/v1" },
  deepseek: { kind, baseUrl: "https://api.deepseek.com/v1" },
  mistral: { kind, baseUrl: "https://api.mistral.ai/v1" },
  ollama: {
    kind,
    baseUrl: "http://localhost:11434/v1",
    local: { start: "ollama serve", getModel: "ollama pull" },
  },
  llamacpp: { kind, baseUrl: "http://localhost:8080/v1", local: { start: "llama-server --jinja -m FILE" } },
  lmstudio: {
    kind,
    baseUrl: "http://localhost:1234/v1",
    local: { start: "lms server start", getModel: "lms get" },
  },
  vllm: { kind, baseUrl: "http://localhost:8000/v1", local: { start: "vllm serve MODEL" } },
} satisfies Record<string, PresetDefinition>;

export type Preset = keyof typeof DEFINITIONS;
export const PRESETS: Record<Preset, PresetDefinition> = DEFINITIONS;
export const PRESET_NAMES = Object.keys(PRESETS) as Preset[];

export function isPreset(name: string | undefined): name is Preset {
  return name !== undefined && Object.hasOwn(PRESETS, name);
}

export function isLocal(name: string | undefined): name is Preset {
  return isPreset(name) && PRESETS[name].local !== undefined;
}

type Variable = `${Uppercase<Preset>}_${"API_KEY" | "BASE_URL"}` | "OLLAMA_HOST";
type Variables = Partial<Record<Variable, string>>;

const keyVariable = (name: Preset): Variable => `${name.toUpperCase()}_API_KEY` as Variable;
const urlVariable = (name: Preset): Variable => `${name.toUpperCase()}_BASE_URL` as Variable;
const VARIABLES = ["OLLAMA_HOST", ...PRESET_NAMES.flatMap((name) => [keyVariable(name), urlVariable(name)])];

/** These may be set for another program's sake, so no value of theirs stops the start. */
export const presetVariables = Object.fromEntries(
  VARIABLES.map((name) => [name, z.string().optional()]),
) as Record<Variable, z.ZodOptional<z.ZodString>>;

/** The variable that says where a preset's server is. */
export function addressVariable(name: Preset, env: Variables): Variable {
  return name === "ollama" && !env.OLLAMA_BASE_URL ? "OLLAMA_HOST" : urlVariable(name);
}

/** Ollama takes `host`, `:port`, `host:port` or a URL. It is also the address that the server listens on. */
function fromOllamaHost(value: string): string {
  const host = value.replace(/^["']|["']$/g, "");
  const address = z.ipv6().safeParse(host).success ? `[${host}]` : host.replace(/^:/, "127.0.0.1:");
  const url = address.includes("://")
    ? address
    : `http://${address.replace(/^(\[.*\]|[^:/]+)(?=\/|$)/, "$1:11434")}`;
  return url
    .replace(/\/\/0\.0\.0\.0\b/, "//127.0.0.1")
    .replace("//[::]", "//[::1]")
    .replace(/(\/v1)?\/*$/, "/v1");
}

function baseUrlOf(name: Preset, env: Variables): string | undefined {
  const variable = addressVariable(name, env);
  const given = env[variable];
  if (!given) return PRESETS[name].baseUrl;
  if (variable === "OLLAMA_HOST") return fromOllamaHost(given);
  return PRESETS[name].local ? given.replace(/^(\w+:\/\/[^/]+)\/?$/, "$1/v1") : given;
}

const optionalUrl = z.url({ protocol: /^https?$/ }).optional();

/** What a preset still needs before a model of it can be named, in words. */
function findPresetFault(name: string, env: Variables): string | undefined {
  if (!isPreset(name)) return undefined;
  if (!PRESETS[name].local && !env[keyVariable(name)]) return `Set ${keyVariable(name)}`;
  const isUrl = optionalUrl.safeParse(baseUrlOf(name, env)).success;
  return isUrl ? undefined : `Correct the address in ${addressVariable(name, env)}`;
}

/** What to do about a provider that is not among those `known`. */
export function adviseOnProvider(name: string, known: string[], env: Variables): string {
  return [findPresetFault(name, env), `These are set up: ${known.join(", ")}`].filter(Boolean).join(". ");
}

/**
 * The presets that work with no set-up: the local ones, and those whose key is in the environment.
 * They serve only where they are named, so that a key meant for another program changes nothing.
 */
export function presetsOnCall(env: Variables): ApiProvider[] {
  return PRESET_NAMES.filter((name) => PRESETS[name].baseUrl && !findPresetFault(name, env)).map((name) => ({
    name,
    kind: PRESETS[name].kind,
    apiKey: env[keyVariable(name)],
    baseUrl: baseUrlOf(name, env),
  }));
}
