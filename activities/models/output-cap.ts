/** Fits the output cap to a model's own maximum, and to a window that counts the cap, by what refusals say. */
import { estimatePrompt } from "../../domain/agent/transcript";
import type { ModelRequest } from "../../domain/models/model";

/** What a server has said about one model. */
export interface CapLimits {
  maximum?: number;
  /** Known only where the cap counts against it. */
  window?: number;
}

/** With less room than this for an answer, the conversation has to be compacted. */
const MIN_ROOM_TOKENS = 512;

const NAMES_CAP =
  /max.?(completion|output|new)?.?tokens|(in the|or|for the) (completion|output)\b|(output|completion) tokens/i;
const TOO_LARGE = /too (large|high|big)|less than|at most|range|exceed|maximum|greater|above|[<>]/i;
const COUNTS_PROMPT = /\b(input|inputs|prompt|messages)\b/i;
const WINDOW =
  /(?:context (?:length|window|size)(?: is(?: only)?| of)?|tokens` must be <=|\d \+ \d+ >) \(?(\d+)/i;
/** vLLM's "at least" is only where it stopped counting, so it matches none of these. */
const PROMPT =
  /(\d+) (?:in the messages|in your prompt|tokens from the input|`inputs` tokens)|(?:has|contains) (\d+) input tokens|limit: (\d+) \+/i;
/** OpenRouter gives the whole request, and so does Groq of a request above its limit for a minute. */
const TOTAL = /requested about (\d+)/i;
const PER_MINUTE = /request too large.{0,300}\blimit (\d+), requested (\d+)/i;

/** The cap to start with. */
export function fitCap(request: ModelRequest, { maximum = Infinity, window }: CapLimits): number {
  const cap = Math.min(request.maxOutputTokens, maximum);
  if (window === undefined) return cap;
  // Our count of the prompt runs high, so only the server may say that nothing fits.
  const room = Math.max(window - estimatePrompt(request), Math.floor(window / 8), MIN_ROOM_TOKENS);
  return Math.min(cap, room);
}

/**
 * A lower cap that may cure the refusal, if it blames `request.maxOutputTokens`. A server whose count
 * of the prompt has already proved wrong is not believed again, or the cap would only creep down.
 */
export function lowerCap(
  refusal: string,
  request: ModelRequest,
  wasLowered: boolean,
): { cap: number; learned: CapLimits } | undefined {
  const words = refusal.replace(/(?<=\d),(?=\d{3}\b)/g, "");
  const sent = request.maxOutputTokens;
  const perMinute = PER_MINUTE.exec(words);
  if (!perMinute && !NAMES_CAP.test(words)) return undefined;

  const guess = sent > MIN_ROOM_TOKENS ? Math.max(Math.floor(sent / 4), MIN_ROOM_TOKENS) : 0;
  const ifRoomy = (cap: number, learned: CapLimits): ReturnType<typeof lowerCap> =>
    cap >= MIN_ROOM_TOKENS && cap < sent ? { cap, learned } : undefined;

  const window = numberIn(perMinute ?? WINDOW.exec(words));
  if (window !== undefined) {
    const total = Number(perMinute?.[2] ?? TOTAL.exec(words)?.[1]);
    const prompt = total > sent ? total - sent : numberIn(PROMPT.exec(words));
    if (prompt !== undefined && window - prompt < sent)
      return ifRoomy(Math.min(window - prompt, wasLowered ? guess : sent), { window });
    const fitted = fitCap(request, { window });
    return ifRoomy(fitted <= sent / 2 || sent >= window ? fitted : guess, { window });
  }
  if (COUNTS_PROMPT.test(words.replace(/input should|'input'/gi, ""))) return ifRoomy(guess, {});
  if (!TOO_LARGE.test(words)) return undefined;
  const maximum = findMaximum(words, sent);
  return maximum && (!wasLowered || maximum <= sent / 2)
    ? { cap: maximum, learned: { maximum } }
    : ifRoomy(guess, {});
}

/** The largest number below the cap that was refused, leaving out a status and parts of a name. */
function findMaximum(words: string, sent: number): number | undefined {
  const numbers = [...words.matchAll(/(?<![\w./:-])(\d+)(?![\w-])( \(exclusive\))?/g)]
    .map(([, digits, exclusive]) => Number(digits) - (exclusive ? 1 : 0))
    .filter((number) => number >= MIN_ROOM_TOKENS && number < sent);
  return numbers.length > 0 ? Math.max(...numbers) : undefined;
}

function numberIn(match: RegExpExecArray | null): number | undefined {
  return match ? Number(match.slice(1).find(Boolean)) : undefined;
}
