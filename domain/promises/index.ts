const PROMISE =
  /\b(?:be right back|give me \w{1,12} minutes?|I['’]ll (?:follow up|get back))\b|稍等我|[给給]我\d{1,4}分[钟鐘]|稍[後后]回[覆复]/i;

/** The promise in an agent's final message, if it makes one. */
export function findPromise(message: string): { quote: string; withinMs: number | null } | undefined {
  const match = PROMISE.exec(message);
  return match ? { quote: match[0], withinMs: null } : undefined;
}
