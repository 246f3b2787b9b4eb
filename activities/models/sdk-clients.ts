/**
 * SDK clients that know only their endpoint. Providers share a process, so nothing that the SDKs
 * find in the environment or in credential files may reach one of them.
 */
import Anthropic, { type ClientOptions } from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { findExtraBodyProblem } from "../../domain/models/extra-body";
import type { ModelErrorCode, ModelRequest, ProviderEndpoint } from "../../domain/models/model";
import type { Fetch } from "./event-stream";
import { ProviderFailure } from "./provider-faults";

function refuse(verdict: ModelErrorCode, words: string): never {
  throw new ProviderFailure({ words, verdict, didNoWork: true });
}

/** `fetch` refuses a bad key or URL as if the network were down, and quotes the secret as it does. */
export function checkSendable({ apiKey = "", baseUrl }: ProviderEndpoint, { settings }: ModelRequest): void {
  if (/[^ -~]/.test(apiKey.trim())) refuse("bad_key", "the key holds a character that cannot be sent");
  if (baseUrl && !isPlainHttpUrl(baseUrl))
    refuse("bad_base_url", "it must be an http or https URL with no user name or password");
  const problem = findExtraBodyProblem(settings?.extraBody ?? {});
  if (problem) refuse("invalid_request", problem);
}

function isPlainHttpUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const url = new URL(text);
  return /^https?:$/.test(url.protocol) && !url.username && !url.password;
}

function sharedOptions(endpoint: ProviderEndpoint, fetch: Fetch) {
  const apiKey = endpoint.apiKey?.trim();
  return {
    // Without a key the SDKs go looking for one, so they get a stand-in that is never sent.
    apiKey: apiKey || "none",
    defaultHeaders: apiKey ? {} : { authorization: null },
    baseURL: endpoint.baseUrl ?? null,
    fetch,
    maxRetries: 0,
    logLevel: "off" as const,
  };
}

// Both constructors add `*_CUSTOM_HEADERS` to the default headers, and no option turns that off.

export class IsolatedAnthropic extends Anthropic {
  constructor(endpoint: ProviderEndpoint, fetch: Fetch) {
    const options = sharedOptions(endpoint, fetch);
    super({ ...options, streamIdleTimeout: null, openTelemetry: false });
    // This SDK leaves the field out of its types.
    (this as unknown as { _options: ClientOptions })._options.defaultHeaders = options.defaultHeaders;
  }
}

export class IsolatedOpenAi extends OpenAI {
  constructor(endpoint: ProviderEndpoint, fetch: Fetch) {
    const options = sharedOptions(endpoint, fetch);
    super({ ...options, adminAPIKey: null, organization: null, project: null });
    this._options.defaultHeaders = options.defaultHeaders;
  }
}
