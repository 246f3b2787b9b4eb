/**
 * SDK clients that know only their endpoint. Providers share a process, so nothing that the SDKs
 * find in the environment or in credential files may reach one of them.
 */
import Anthropic, { type ClientOptions } from "@anthropic-ai/sdk";
import OpenAI from "openai";
import type { ProviderEndpoint } from "../../domain/models/model";
import type { Connection } from "./event-stream";
import { ProviderFailure } from "./provider-faults";

export function openAnthropic(endpoint: ProviderEndpoint, connection: Connection): Anthropic {
  return new IsolatedAnthropic(sharedOptions(endpoint, connection));
}

export function openOpenAi(endpoint: ProviderEndpoint, connection: Connection): OpenAI {
  return new IsolatedOpenAi(sharedOptions(endpoint, connection));
}

/** `fetch` refuses these as if the network were down, and quotes the secret as it does. */
export function checkEndpoint({ apiKey = "", baseUrl }: ProviderEndpoint): void {
  if (/[^ -~]/.test(apiKey.trim())) {
    const words = "the key holds a character that cannot be sent";
    throw new ProviderFailure({ words, verdict: "bad_key", didNoWork: true });
  }
  if (baseUrl && !isPlainHttpUrl(baseUrl)) {
    const words = "it must be an http or https URL with no user name or password";
    throw new ProviderFailure({ words, verdict: "bad_base_url", didNoWork: true });
  }
}

function isPlainHttpUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const url = new URL(text);
  return /^https?:$/.test(url.protocol) && !url.username && !url.password;
}

type SharedOptions = ReturnType<typeof sharedOptions>;

function sharedOptions(endpoint: ProviderEndpoint, connection: Connection) {
  const apiKey = endpoint.apiKey?.trim();
  return {
    // Without a key the SDKs go looking for one, so they get a stand-in that is never sent.
    apiKey: apiKey || "none",
    defaultHeaders: apiKey ? {} : { authorization: null },
    baseURL: endpoint.baseUrl ?? null,
    fetch: connection.fetch,
    maxRetries: 0,
    logLevel: "off" as const,
  };
}

// Both constructors add `*_CUSTOM_HEADERS` to the default headers, and no option turns that off.

class IsolatedAnthropic extends Anthropic {
  constructor(options: SharedOptions) {
    super({ ...options, streamIdleTimeout: null, openTelemetry: false });
    // This SDK leaves the field out of its types.
    (this as unknown as { _options: ClientOptions })._options.defaultHeaders = options.defaultHeaders;
  }
}

class IsolatedOpenAi extends OpenAI {
  constructor(options: SharedOptions) {
    super({ ...options, adminAPIKey: null, organization: null, project: null });
    this._options.defaultHeaders = options.defaultHeaders;
  }
}
