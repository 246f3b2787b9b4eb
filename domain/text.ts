/** Text that a Postgres `text` column, a protobuf string or a terminal can take. */
export function plain(text: string): string {
  return text.toWellFormed().replaceAll("\0", "\uFFFD");
}

/** Cuts text that is too long for a model, and says that it did. */
export function clip(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return `${text.slice(0, maxChars).toWellFormed()}\n[cut: ${text.length - maxChars} more characters]`;
}

/** The greatest length to which texts of these lengths can each be cut so that together they fit. */
export function fairShare(lengths: number[], total: number): number {
  let left = total;
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return total;
}

/** Cuts only the longest texts, and those no more than it must. */
export function clipToFit(texts: string[], totalChars: number): string[] {
  const share = fairShare(
    texts.map(({ length }) => length),
    totalChars,
  );
  return texts.map((text) => clip(text, share));
}

/** One short line, for titles and summaries. */
export function preview(text: string, maxChars = 80): string {
  const head = text.trimStart().slice(0, maxChars * 4);
  const line = Array.from(
    plain(head)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim(),
  );
  return line.length <= maxChars ? line.join("") : `${line.slice(0, maxChars - 1).join("")}…`;
}

/** A cautious count: three ASCII characters to a token, and two tokens to a Chinese character. */
export function estimateTokens(text: string): number {
  const extraBytes = new TextEncoder().encode(text).length - text.length;
  return Math.ceil(text.length / 3 + (extraBytes * 5) / 6);
}

export const MAX_JSON_DEPTH = 64;

/** Deeper JSON can be parsed, but would overflow the stack of whatever writes it out again. */
export function nestsTooDeep(value: unknown, depthLeft = MAX_JSON_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depthLeft === 0 || Object.values(value).some((child) => nestsTooDeep(child, depthLeft - 1));
}
