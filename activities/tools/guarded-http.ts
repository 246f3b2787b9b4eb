/** HTTP to a URL that a model or a user chose, kept away from the networks behind this server. */
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import http, { type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import https from "node:https";
import { isIP, type LookupFunction } from "node:net";
import { describeRefusal, hostOf, isAllowedAddress } from "../../domain/addresses";
import { ButlerError } from "../../domain/errors";
import type { AddressRules } from "../../domain/settings/web";
import { preview } from "../../domain/text";

export type Resolver = (hostname: string) => Promise<LookupAddress[]>;

export interface GuardedOptions {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Buffer;
  /** The only time-out. */
  signal?: AbortSignal;
  /** With 0, the default, a redirect is returned like any other response. */
  maxRedirects?: number;
  /** The body is cut here, and the rest is not downloaded. */
  maxBytes?: number;
  resolve?: Resolver;
}

export interface GuardedResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
  isCut: boolean;
  /** After redirects. */
  url: string;
}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const DEFAULT_MAX_BYTES = 1_000_000;

const resolveByDns: Resolver = (hostname) => lookup(hostname, { all: true });

/** Throws `address_refused`, `invalid_url`, `too_many_redirects`, or the network's own error. */
export async function guardedRequest(
  url: string,
  options: GuardedOptions,
  rules: AddressRules,
): Promise<GuardedResponse> {
  const { maxRedirects = 0, maxBytes = DEFAULT_MAX_BYTES } = options;
  let target = parseUrl(url);
  let request = options;
  for (let redirects = 0; ; redirects++) {
    const response = await send(target, request, rules);
    const { statusCode: status = 0, headers } = response;
    if (maxRedirects === 0 || !REDIRECTS.has(status) || !headers.location)
      return { status, headers, ...(await readUpTo(response, maxBytes)), url: target.href };
    response.destroy();
    if (redirects === maxRedirects)
      throw new ButlerError("too_many_redirects", `The URL redirects more than ${maxRedirects} times.`);
    // Node reads a header as Latin-1, and servers write this one in UTF-8.
    target = parseUrl(Buffer.from(headers.location, "latin1").toString(), target);
    if (status < 307) request = { ...request, method: "GET", body: undefined };
  }
}

function parseUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new ButlerError("invalid_url", `${preview(text)} is not an http or https URL.`);
}

function send(url: URL, options: GuardedOptions, rules: AddressRules): Promise<IncomingMessage> {
  const { method, headers, body, signal, resolve = resolveByDns } = options;
  const check = (address: string): void => {
    if (isAllowedAddress(address, rules)) return;
    throw new ButlerError("address_refused", describeRefusal(url));
  };
  // The socket connects to the very answers that were checked, so a name cannot change its address in between.
  const checkedLookup: LookupFunction = (hostname, { all }, done) => {
    resolve(hostname)
      .then((answers) => {
        const [first] = answers;
        if (!first) throw new Error(`${hostname} has no address.`);
        for (const { address } of answers) check(address);
        done(null, all ? answers : first.address, first.family);
      })
      .catch((error: Error) => done(error, ""));
  };
  return new Promise((fulfil, reject) => {
    // Node does not call `lookup` for an IP address.
    const host = hostOf(url);
    if (isIP(host)) check(host);
    // A shared agent could hand over a socket that was opened under other rules.
    (url.protocol === "https:" ? https : http)
      .request(url, { method, headers, signal, agent: false, lookup: checkedLookup }, fulfil)
      .on("error", reject)
      .on("close", () => reject(new Error("The connection closed without a response.")))
      .end(body);
  });
}

async function readUpTo(
  response: IncomingMessage,
  maxBytes: number,
): Promise<Pick<GuardedResponse, "body" | "isCut">> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > maxBytes) break;
  }
  return { body: Buffer.concat(chunks, Math.min(bytes, maxBytes)), isCut: bytes > maxBytes };
}
