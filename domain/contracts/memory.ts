/** Lasting facts about a user. There are few enough of them to search in code, the same way in every language. */
import { z } from "zod";
import { plain, preview } from "../text";
import { words } from "../validation";
import { id, timestamp } from "./tasks";

export const MAX_MEMORIES = 1000;
/** The rest are found with `recall`. */
export const MAX_SHOWN_MEMORIES = 30;

const fold = (text: string): string => plain(text).normalize("NFKC").toLowerCase();

export const memoryKey = words.max(100).overwrite((key) => preview(fold(key), 100));
export const memoryText = words.max(1000).overwrite(plain);

export const memory = z
  .object({ id, key: z.string(), text: z.string(), updatedAt: timestamp })
  .meta({ id: "Memory" });
export type Memory = z.infer<typeof memory>;

export function renderMemories(memories: Memory[]): string {
  return memories.map(({ key, text }) => `- ${key}: ${preview(text, 1000)}`).join("\n");
}

/** Chinese has no spaces, so it is cut into characters and pairs; other words into their first five letters, a rough stem. */
function termsOf(text: string): Set<string> {
  const runs =
    fold(text).match(
      /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}])+/gu,
    ) ?? [];
  return new Set(
    runs.flatMap((run) => {
      if (!/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u.test(run))
        return [run.replace(/(?<=...)s$/, "").slice(0, 5)];
      return Array.from(run).flatMap((character, index, all) => [
        character,
        character + (all[index + 1] ?? ""),
      ]);
    }),
  );
}

/** So that "cook" finds "cooking". */
const withStarts = (terms: Set<string>): Set<string> =>
  new Set([...terms].flatMap((term) => [term, term.slice(0, 4), term.slice(0, 3)]));

/** Best first. A term counts for more, the fewer facts have it. */
export function searchMemories<Fact extends Pick<Memory, "key" | "text">>(
  memories: Fact[],
  query: string,
): Fact[] {
  const wanted = [...termsOf(query)];
  if (wanted.length === 0) return memories;
  const facts = memories.map((fact) => ({
    fact,
    terms: withStarts(termsOf(`${fact.key} ${fact.text}`)),
    score: 0,
  }));
  for (const term of wanted) {
    const having = facts.filter(({ terms }) => terms.has(term));
    for (const each of having) each.score += 1 / having.length;
  }
  return facts
    .filter(({ score }) => score > 0)
    .toSorted((a, b) => b.score - a.score)
    .map(({ fact }) => fact);
}
