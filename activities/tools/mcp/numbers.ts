/** The client reads JSON with `JSON.parse`, so a number that it would round is made a string first. */
import type { FetchLike } from "@modelcontextprotocol/client";

const MAY_BE_ROUNDED = /[\d.]{16}|\d[eE][+-]?\d{3}/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|(?<=[\s:,[])-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

/** Any program may print a floating-point number with this many, the last of which mean nothing. */
const MAX_FLOAT_DIGITS = 17;

function wouldBeRounded(number: string): boolean {
  const value = Number(number);
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return String(value) !== number;
  return number.replace(/[eE].*|\D/g, "").replace(/^0+/, "").length > MAX_FLOAT_DIGITS;
}

export function quoteLongNumbers(json: string): string {
  if (!MAY_BE_ROUNDED.test(json)) return json;
  let isInString = false;
  return json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') isInString = !isInString;
    return !isInString && wouldBeRounded(token) ? `"${token}"` : token;
  });
}

/** `edit` gets whole lines, however the text is cut into chunks. */
function editLines(edit: (lines: string) => string): TransformStream<string, string> {
  let rest = "";
  return new TransformStream({
    transform(chunk, stream) {
      const end = Math.max(chunk.lastIndexOf("\n"), chunk.lastIndexOf("\r")) + 1;
      if (end > 0) stream.enqueue(edit(rest + chunk.slice(0, end)));
      rest = (end > 0 ? "" : rest) + chunk.slice(end);
    },
    flush: (stream) => stream.enqueue(edit(rest)),
  });
}

/** An event's `id` may be a long number too, and must go back as it came. */
const quoteInEvents = (lines: string): string => lines.replace(/^data:[^\r\n]*/gm, quoteLongNumbers);

export const fetchKeepingDigits: FetchLike = async (url, init) => {
  const response = await fetch(url, init);
  if (response.status !== 200 || !response.body) return response;
  if (!/^text\/event-stream/i.test(response.headers.get("content-type") ?? ""))
    return new Response(quoteLongNumbers(await response.text()), response);
  const events = response.body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(editLines(quoteInEvents))
    .pipeThrough(new TextEncoderStream());
  return new Response(events, response);
};
