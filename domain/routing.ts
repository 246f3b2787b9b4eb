import { z } from "zod";
import type { Tier } from "./assistants";
import { ButlerError } from "./errors";
import { defaultModelOf, type Provider } from "./providers";

export const modelName = z
  .string()
  .max(200)
  .regex(/^[\w-]+\/[!-~]+$/, 'must be "provider/model", such as "anthropic/claude-opus-5-5"');

export function splitModel(name: string): { provider: string; model: string } {
  const slash = name.indexOf("/");
  return { provider: name.slice(0, slash), model: name.slice(slash + 1) };
}

export const DEMO_MODEL = "demo/demo";

export const scope = z.enum(["user", "system"]);

const routeFields = {
  tier: z.enum(["strong", "cheap"]).optional(),
  assistant: z.string().max(40).optional(),
  model: modelName,
  fallbacks: z
    .array(modelName)
    .max(10)
    .default([])
    .describe("Tried in order while the model before is down."),
};

export const newRoute = z
  .strictObject({ ...routeFields, scope: scope.default("user") })
  .refine(({ tier, assistant }) => (tier === undefined) !== (assistant === undefined), {
    path: ["tier"],
    error: "give either tier or assistant",
  });
export type NewRoute = z.infer<typeof newRoute>;

export const storedRoute = z.object({ id: z.guid(), scope, ...routeFields }).meta({ id: "Route" });
export type StoredRoute = z.infer<typeof storedRoute>;

export interface Route {
  /** The first is the choice; the others take over while it is down. */
  models: [string, ...string[]];
  rule: "request" | "BUTLER_MODEL" | "user_route" | "system_route" | "assistant" | "seat" | "default";
}

/** By assistant. */
export type Routing = Record<string, Route>;

export interface RoutingInputs {
  requested: string | null;
  forced: string | undefined;
  /** The user's and the system's. */
  routes: StoredRoute[];
  /** In order of preference. */
  providers: Provider[];
}

/** An agent has a tier or a model of its own, so a route by tier passes by one that names its model. */
export interface Routable {
  key: string;
  tier: Tier;
  model?: string;
}

/** Finds nothing if providers are set up but none has a model to offer: the demo must not stand in for them. */
export function findRoute(
  agent: Routable,
  { requested, forced, routes, providers }: RoutingInputs,
): Route | undefined {
  if (requested) return { models: [requested], rule: "request" };
  if (forced) return { models: [forced], rule: "BUTLER_MODEL" };
  for (const level of scope.options) {
    const own = routes.filter((route) => route.scope === level);
    const match =
      own.find(({ assistant }) => assistant === agent.key) ??
      own.find(({ tier }) => !agent.model && tier === agent.tier);
    if (match) return { models: [match.model, ...match.fallbacks], rule: `${level}_route` };
  }
  if (agent.model) return { models: [agent.model], rule: "assistant" };
  // A CLI can't call tools, so it serves only where it is named.
  const apis = providers.filter(({ kind }) => kind !== "cli");
  const model =
    apis.length === 0 ? DEMO_MODEL : apis.map((each) => defaultModelOf(each, agent.tier)).find(Boolean);
  return model ? { models: [model], rule: "default" } : undefined;
}

export function chooseRouting(agents: Routable[], inputs: RoutingInputs): Routing {
  const entries = agents.map((agent) => {
    const route = findRoute(agent, inputs);
    if (route) return [agent.key, route] as const;
    throw new ButlerError(
      "no_provider",
      `No model is chosen for ${agent.key}. Give a provider a model, or add a route for the ${agent.tier} tier, and replay the task.`,
    );
  });
  return Object.fromEntries(entries);
}

export interface Choice {
  model: string;
  rule: Route["rule"];
  /** How many times each of the route's models has failed this step. */
  laps: number;
  hasFallback: boolean;
}

/** Each failure of a step moves it on to the route's next model. */
export function getChoice(routing: Routing, assistant: string, failures: number): Choice {
  const route = routing[assistant];
  if (!route) throw new Error(`The task has no route for "${assistant}".`);
  const { models, rule } = route;
  const index = failures % models.length;
  return {
    model: models[index] ?? models[0],
    rule,
    laps: Math.floor(failures / models.length),
    hasFallback: index < models.length - 1,
  };
}
