import { z } from "zod";
import type { Tier } from "./assistants";
import type { Roster } from "./roster";

export const modelName = z
  .string()
  .max(200)
  .regex(/^[\w-]+\/[!-~]+$/, 'must be "provider/model", such as "anthropic/claude-opus-5-5"');

export function splitModel(name: string): { provider: string; model: string } {
  const slash = name.indexOf("/");
  return { provider: name.slice(0, slash), model: name.slice(slash + 1) };
}

export const DEMO_MODEL = "demo/demo";

/** In order of preference, when more than one provider is set up. */
const DEFAULT_MODELS: Record<string, Record<Tier, string>> = {
  anthropic: { strong: "anthropic/claude-opus-5-5", cheap: "anthropic/claude-haiku-5-5" },
  openai: { strong: "openai/gpt-6.1-sol", cheap: "openai/gpt-6-luna" },
};
export const BUILT_IN_PROVIDERS = [...Object.keys(DEFAULT_MODELS), "demo"];

export interface Route {
  /** The first is the choice; the others take over while it is down. */
  models: [string, ...string[]];
  rule: "request" | "BUTLER_MODEL" | "default";
}

/** By assistant. */
export type Routing = Record<string, Route>;

export interface RoutingInputs {
  requested: string | null;
  forced: string | undefined;
  /** The providers that are set up. */
  providers: string[];
}

export function chooseRoute(tier: Tier, { requested, forced, providers }: RoutingInputs): Route {
  if (requested) return { models: [requested], rule: "request" };
  if (forced) return { models: [forced], rule: "BUTLER_MODEL" };
  const defaults = Object.entries(DEFAULT_MODELS).find(([provider]) => providers.includes(provider));
  return { models: [defaults?.[1][tier] ?? DEMO_MODEL], rule: "default" };
}

export function chooseRouting(roster: Roster, inputs: RoutingInputs): Routing {
  return Object.fromEntries(roster.map(({ key, tier }) => [key, chooseRoute(tier, inputs)]));
}

/** Each failure of a step moves it on to the route's next model. */
export function getRoute(
  routing: Routing,
  assistant: string,
  failures: number,
): { model: string; rule: Route["rule"] } {
  const route = routing[assistant];
  if (!route) throw new Error(`The task has no route for "${assistant}".`);
  return { model: route.models[failures % route.models.length] ?? route.models[0], rule: route.rule };
}
