import { MIMEType, promisify } from "node:util";
import { brotliDecompress, inflate, unzip } from "node:zlib";
import { messageOf } from "../../domain/errors";
import type { AddressRules } from "../../domain/settings/web";
import { preview } from "../../domain/text";
import { type GuardedResponse, guardedRequest } from "./guarded-http";
import { htmlToText } from "./html-text";

/** As sent, and again once it is decompressed. */
const MAX_PAGE_BYTES = 5_000_000;
const MAX_REDIRECTS = 5;
const HEADERS = {
  "user-agent": "Butler",
  accept: "text/html, text/*;q=0.9, application/json;q=0.9, */*;q=0.1",
  "accept-encoding": "gzip, br",
};
const DECOMPRESSORS = new Map([
  ["gzip", promisify(unzip)],
  ["deflate", promisify(inflate)],
  ["br", promisify(brotliDecompress)],
]);
const READABLE = /^text\/|[/+](json|xml|yaml|javascript)$/;
const TOO_LARGE = "Its compressed content is over the limit of 5 MB.";

async function decompress({ headers, body, isCut }: GuardedResponse): Promise<Buffer> {
  const encoding = headers["content-encoding"]?.toLowerCase() || "identity";
  if (encoding === "identity") return body;
  const run = DECOMPRESSORS.get(encoding);
  if (!run) throw new Error(`It is compressed with ${preview(encoding)}, which Butler can't read.`);
  if (isCut) throw new Error(TOO_LARGE);
  return run(body, { maxOutputLength: MAX_PAGE_BYTES }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ERR_BUFFER_TOO_LARGE" ? new Error(TOO_LARGE) : error;
  });
}

async function toText(response: GuardedResponse, signal: AbortSignal): Promise<string> {
  const { essence, params } = new MIMEType(response.headers["content-type"] ?? "text/plain");
  if (!READABLE.test(essence)) throw new Error(`It is ${preview(essence)}, and only text can be read.`);
  const decoder = new TextDecoder(params.get("charset") ?? "utf-8");
  // Without `stream`, Node reads Windows-1252 as Latin-1, which has no euro sign, and a cut character looks invalid.
  const source = decoder.decode(await decompress(response), { stream: true });
  const text = essence.includes("html") ? await htmlToText(source, response.url, signal) : source;
  if (!text.includes("\uFFFD")) return text;
  return `[Some characters are lost: the page is not all ${decoder.encoding}, and its server names no other charset.]\n${text}`;
}

/** Whatever it throws is the page's or the network's doing, with a message that an agent can read. */
export async function fetchPage(url: string, rules: AddressRules, signal: AbortSignal): Promise<string> {
  const options = { headers: HEADERS, signal, maxRedirects: MAX_REDIRECTS, maxBytes: MAX_PAGE_BYTES };
  const response = await guardedRequest(url, options, rules);
  if (response.status >= 300) throw new Error(`${response.url} answered with HTTP ${response.status}.`);
  const text = await toText(response, signal).catch((error: unknown) => {
    throw new Error(`${response.url} can't be turned into text. ${messageOf(error)}`, { cause: error });
  });
  const body = text.trim() || "[The page has no text. It may need JavaScript.]";
  return `URL: ${response.url}${response.isCut ? "\n[Only its first 5 MB were read.]" : ""}\n\n${body}`;
}
