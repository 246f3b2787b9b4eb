/** A server's result, as the text that an agent reads. */
import { isDeepStrictEqual } from "node:util";
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { ToolResult } from "../../../domain/agent/journal";
import { parseJson } from "../../../domain/json";
import { MAX_JSON_DEPTH, nestsTooDeep } from "../../../domain/text";
import { quoteLongNumbers } from "./numbers";

function textOf(block: CallToolResult["content"][number]): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource_link":
      return `[link: ${block.name}, ${block.uri}]`;
    case "resource":
      return "text" in block.resource
        ? block.resource.text
        : `[file ${block.resource.uri}, not shown: only text can be read]`;
    default:
      return `[${block.mimeType}, not shown: only text can be read]`;
  }
}

function valueOf(text: string): unknown {
  const value = parseJson(quoteLongNumbers(text));
  return value === undefined || nestsTooDeep(value) ? text : value;
}

/** Most servers send their data twice, and many wrap it, as in `{"result": ...}`. */
function repeats(data: unknown, content: CallToolResult["content"]): boolean {
  const texts = content.map(textOf);
  const values = texts.map(valueOf);
  const fields = Object.values(Object(data) as object) as unknown[];
  const forms = fields.length === 1 ? [data, ...fields] : [data];
  return [...texts, ...values, texts, values, content].some((said) =>
    forms.some((form) => isDeepStrictEqual(form, said)),
  );
}

export function toResult({ content, structuredContent: data, isError }: CallToolResult): ToolResult {
  const parts = content.map(textOf);
  if (nestsTooDeep(data)) parts.push(`[data of more than ${MAX_JSON_DEPTH} levels, not shown]`);
  else if (data !== undefined && data !== null && (parts.length === 0 || !repeats(data, content)))
    parts.push(JSON.stringify(data));
  return { text: parts.join("\n") || "(no output)", isError: isError === true };
}
