import { NativeSelect, PasswordInput, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import type { z } from "zod";
import type { ApiKind, newProvider, Provider, ProviderChange } from "../../../domain/models/providers";
import { FormDialog } from "../../components/form";
import { useSend } from "../../lib/api";
import { given, optionsOf, useFields } from "../../lib/use-fields";

type Body = z.input<typeof newProvider>;

const PRESETS: Record<NonNullable<Body["preset"]>, string> = {
  anthropic: "Anthropic",
  openai: "OpenAI",
  gemini: "Gemini",
  xai: "xAI",
  openrouter: "OpenRouter",
  groq: "Groq",
  deepseek: "DeepSeek",
  mistral: "Mistral",
  ollama: "Ollama",
  llamacpp: "llama.cpp",
  lmstudio: "LM Studio",
  vllm: "vLLM",
};
const KINDS: Record<ApiKind, string> = {
  "openai-compatible": "Chat Completions (OpenAI-compatible)",
  openai: "OpenAI Responses",
  anthropic: "Anthropic Messages",
  gemini: "Gemini",
};
const MODEL_HINT = "Used when no route names one. Anthropic and OpenAI have defaults.";

export function AddProvider({ onClose }: { onClose: () => void }): ReactNode {
  const send = useSend<Body, Provider>("POST", "/providers");
  const { values, set, bind } = useFields(
    { preset: "anthropic", name: "anthropic", kind: "openai-compatible", apiKey: "", baseUrl: "", model: "" },
    send,
  );
  const { preset, name } = values;
  const body: Body = {
    name: name.trim(),
    ...(preset ? { preset: preset as Body["preset"] } : { kind: values.kind as ApiKind }),
    apiKey: given(values.apiKey),
    baseUrl: given(values.baseUrl),
    model: given(values.model),
  };
  return (
    <FormDialog title="Add a provider" submit="Add" send={send} body={body} onClose={onClose}>
      <NativeSelect
        label="Service"
        data-autofocus
        data={optionsOf({ ...PRESETS, "": "Another…" })}
        {...bind("preset")}
        onChange={({ target: { value } }) => set({ preset: value, name: name === preset ? value : name })}
      />
      {!preset && <NativeSelect label="Protocol" data={optionsOf(KINDS)} {...bind("kind")} />}
      <TextInput
        label="Name"
        description={`Its models are then called ${name || "name"}/model.`}
        {...bind("name")}
      />
      <PasswordInput label="API key" autoComplete="new-password" {...bind("apiKey")} />
      <TextInput
        label="Base URL"
        placeholder={preset ? "The service's own" : "https://…/v1"}
        {...bind("baseUrl")}
      />
      <TextInput label="Model" description={MODEL_HINT} {...bind("model")} />
    </FormDialog>
  );
}

export function EditProvider({ provider, onClose }: { provider: Provider; onClose: () => void }): ReactNode {
  const send = useSend<ProviderChange, Provider>("PATCH", `/providers/${provider.name}`);
  const { values, bind } = useFields(
    { apiKey: "", baseUrl: provider.baseUrl ?? "", model: provider.model ?? "" },
    send,
  );
  const body = {
    apiKey: given(values.apiKey),
    // A base URL can't be unset, so an emptied one is sent for the server to refuse.
    baseUrl: provider.baseUrl ? values.baseUrl.trim() : given(values.baseUrl),
    model: given(values.model) ?? null,
  };
  return (
    <FormDialog title={`Edit ${provider.name}`} send={send} body={body} onClose={onClose}>
      <PasswordInput
        label="API key"
        data-autofocus
        autoComplete="new-password"
        description={
          provider.hasKey && "A new key applies from the next call. Leave it empty to keep the stored one."
        }
        {...bind("apiKey")}
      />
      <TextInput label="Base URL" {...bind("baseUrl")} />
      <TextInput label="Model" description={MODEL_HINT} {...bind("model")} />
    </FormDialog>
  );
}
