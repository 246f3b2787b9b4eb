import { ButlerError } from "../../domain/errors";
import type { ModelAdapter } from "../../domain/model";
import { splitModel } from "../../domain/routing";
import { providersFromEnvironment, type Settings } from "../../domain/settings";
import { createAnthropicAdapter } from "./anthropic";
import { createChatAdapter } from "./chat-completions";
import { demoAdapter } from "./demo";
import { createResponsesAdapter } from "./openai-responses";

export interface Providers {
  /** Those that are set up. */
  names: string[];
  adapterFor(model: string): ModelAdapter;
}

const ADAPTERS = {
  anthropic: createAnthropicAdapter,
  openai: createResponsesAdapter,
  "openai-compatible": createChatAdapter,
};

export function createProviders(env: Settings["env"]): Providers {
  const adapters = new Map<string, ModelAdapter>([["demo", demoAdapter]]);
  for (const provider of providersFromEnvironment(env))
    adapters.set(provider.name, ADAPTERS[provider.kind](provider));

  return {
    names: [...adapters.keys()],
    adapterFor(model) {
      const { provider } = splitModel(model);
      const adapter = adapters.get(provider);
      if (adapter) return adapter;
      throw new ButlerError(
        "no_provider",
        `The provider "${provider}" of ${model} is not set up. Set ANTHROPIC_API_KEY or OPENAI_API_KEY and restart, or replay the task on another model.`,
      );
    },
  };
}
