/**
 * How much it takes for the rest of a message to settle a promise:
 * - later ("I'll report back tomorrow"): only saying that it is done after all;
 * - wait ("one moment", "I'm rebuilding it", "I'll rebuild it"): a result, or a long stretch of text;
 * - now ("let me check"): anything but padding.
 */
export type Firmness = "later" | "wait" | "now";

/**
 * The rules of one language. Each sees one sentence of bounded length, in lower case, with ASCII digits
 * and punctuation (but 。), and with § in place of quotations and code. Keep every gap bounded: `.{0,40}`.
 */
export interface Language {
  promises: Record<Firmness, RegExp[]>;
  /** A match is no promise if one of these fits its sentence, the words before it, or the last sentence. */
  unless: Record<"sentence" | "before" | "previous", RegExp[]>;
  /** A question promises nothing, unless it asks for time or only for a nod. */
  politeQuestion: RegExp;
  /** Thanks, apologies and estimates, which deliver nothing. */
  padding: RegExp;
  /** The rest of a promising sentence holds the answer. */
  deliveryInSentence: RegExp;
  /** A sentence gives what the user was asked to wait for. */
  result: RegExp;
  doneAfterAll: RegExp;
}

/** A regular expression that may be wrapped: line breaks and the indentation after them are dropped. */
export function pattern(template: TemplateStringsArray, ...parts: RegExp[]): RegExp {
  const source = String.raw(template, ...parts.map((part) => `(?:${part.source})`));
  return new RegExp(source.replaceAll(/\n */g, ""));
}
