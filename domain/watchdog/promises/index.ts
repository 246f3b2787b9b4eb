import { chinese } from "./chinese";
import { statedDuration } from "./durations";
import { english } from "./english";
import type { Firmness, Language } from "./language";
import { ownSentences, type Sentence } from "./sentences";

const LANGUAGES = [english, chinese];
const FIRMEST_FIRST: Firmness[] = ["later", "wait", "now"];
const QUOTE_LENGTH = 200;
/** After "one moment", this much further text is taken for the answer. Shorter text is an excuse. */
const ANSWER_LENGTH = 160;
const NEXT_THOUGHT = /[;—]|, (?:so|but|and)\b/;

interface OpenPromise {
  firmness: Firmness;
  sentence: Sentence;
  withinMs: number | null;
  textSince: number;
}

/**
 * The promise that an agent's final message leaves open: the agent says that it will do more, or asks
 * the user to wait, and the message ends without delivering. Of several, the one due last is returned.
 */
export function findPromise(message: string): { quote: string; withinMs: number | null } | undefined {
  const open = new Map<Firmness, OpenPromise>();
  let previous = "";
  for (const sentence of ownSentences(message)) {
    const { text } = sentence;
    const made = promiseIn(text, previous);
    if (made) {
      const promise = { firmness: made.firmness, sentence, withinMs: made.withinMs, textSince: 0 };
      open.set(made.firmness, dueLast(open.get(made.firmness), promise));
    } else {
      for (const promise of open.values()) {
        if (isPadding(text)) promise.withinMs ??= statedDuration(text);
        else if (delivers(text, promise)) open.delete(promise.firmness);
        else promise.textSince += weight(text);
      }
    }
    previous = text;
  }
  if (open.size === 0) return undefined;
  const { sentence, withinMs } = [...open.values()].reduce(dueLast);
  return { quote: shorten(sentence.original), withinMs };
}

function promiseIn(text: string, previous: string): Pick<OpenPromise, "firmness" | "withinMs"> | undefined {
  for (const firmness of FIRMEST_FIRST) {
    for (const language of LANGUAGES) {
      for (const rule of language.promises[firmness]) {
        const match = rule.exec(text);
        if (!match || isExcused(text, match, previous)) continue;
        const rest = text.slice(match.index + match[0].length);
        if (firmness !== "later" && anyLanguage((l) => l.deliveryInSentence.test(rest))) continue;
        // "The build took 3 hours, so give me 5 minutes": the promise's own clause counts first.
        const clause = text.slice(text.lastIndexOf(",", match.index) + 1);
        return { firmness, withinMs: statedDuration(clause) };
      }
    }
  }
  return undefined;
}

function isExcused(text: string, match: RegExpExecArray, previous: string): boolean {
  if (text.endsWith("?") && !anyLanguage((l) => l.politeQuestion.test(text))) return true;
  const before = text.slice(0, match.index);
  // In "I'll send it tonight, so shout if you disagree", the condition is not the promise's.
  const end = match.index + match[0].length;
  const own = text.slice(0, end) + text.slice(end).split(NEXT_THOUGHT, 1)[0];
  return anyLanguage(
    ({ unless }) =>
      unless.sentence.some((rule) => rule.test(own)) ||
      unless.before.some((rule) => rule.test(before)) ||
      unless.previous.some((rule) => rule.test(previous)),
  );
}

function delivers(text: string, { firmness, textSince }: OpenPromise): boolean {
  if (firmness === "now") return true;
  if (firmness === "later") return anyLanguage((l) => l.doneAfterAll.test(text));
  return textSince + weight(text) > ANSWER_LENGTH || anyLanguage((l) => l.result.test(text));
}

function isPadding(text: string): boolean {
  return anyLanguage((l) => l.padding.test(text));
}

function anyLanguage(holds: (language: Language) => boolean): boolean {
  return LANGUAGES.some(holds);
}

/** A Chinese character says about as much as three letters. */
function weight(text: string): number {
  return text.length + 2 * (text.match(/\p{Script=Han}/gu)?.length ?? 0);
}

function dueLast(a: OpenPromise | undefined, b: OpenPromise): OpenPromise {
  return a && (a.withinMs ?? 0) > (b.withinMs ?? 0) ? a : b;
}

function shorten(sentence: string): string {
  const characters = Array.from(sentence.trim());
  return characters.length > QUOTE_LENGTH
    ? `${characters.slice(0, QUOTE_LENGTH - 1).join("")}…`
    : characters.join("");
}
