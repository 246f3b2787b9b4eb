/** What the providers' own web searches have in common. */
import { preview } from "../../domain/text";
import type { Switch } from "./adapter";

/** In one model call. */
export const MAX_SEARCHES = 3;
/** Results are billed as input, and no API caps them. This much is reserved for each search. */
export const TOKENS_PER_SEARCH = 8000;

/** An account may have it turned off, a model may lack it, and a compatible server may not know it. */
export const SEARCH_SWITCH: Switch = {
  isOn: () => true,
  flipOn: /web.?search|max_tool_calls|max_uses/i,
  isPermission: true,
};

/** Citations come apart from the text, and only text reaches a parent agent or the user. */
export function listSources(citations: { url: string; title?: string | null }[]): string {
  const lines = new Map(
    citations.map(({ url, title }) => [url, `- ${title ? `${preview(title, 120)}: ` : ""}${url}`]),
  );
  return lines.size > 0 ? `\n\nSources:\n${[...lines.values()].join("\n")}` : "";
}
