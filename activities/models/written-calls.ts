/** Tells a tool call that a model wrote as text from an answer that shows one. Neither is ever run. */
import { jsonrepair } from "jsonrepair";
import { fieldsOf, parseJson } from "../../domain/json";
import type { ModelRequest } from "../../domain/models/model";

export const WRITTEN_CALL_PROBLEM =
  "It was a tool call written as text. Make the call through the tool-calling interface, or answer in words.";

// Every repetition in these patterns is bounded, as an open one can overflow the stack on a reply of megabytes.

/** How the families of open models begin a call, and the first character of the call itself. */
const MARKED_CALL = new RegExp(
  [
    /<(?:\w{1,20}:)?(?:tool_calls?|function_calls?|tool_use|toolcall)>\s{0,200}(?:[[{<]|[\w-]{1,200}\s{0,200}[\n({<]|```)/,
    /<function=[\w-]{1,200}>|<invoke name=|<start_function_call>/,
    /\[(?:TOOL_CALLS|TOOL_REQUEST)\]\s{0,200}(?:[[{]|[\w-]{1,200}[[{])/,
    /<[|｜](?:python_tag|tool[_▁]calls?(?:[_▁](?:section_)?(?:begin|start))?)[|｜]?>(?! [a-z])/,
    /<\|channel\|>commentary to=|```tool_(?:call|code)\n/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);
const ENDS_AS_CALL = /[>}\])`]$/;
const ANNOUNCES = /\b(I['’]ll|I will|I need to|I['’]m going to|I am going to|let me|let['’]s|calling)\b/i;
const EXPLAINS =
  /\b(example|e\.g|for instance|like|such as|format|syntax|would|show|says|said|quote[sd]?)\b/i;

const NAME_KEYS = ["name", "tool", "tool_name", "function", "action"];
const OTHER_KEYS = ["arguments", "parameters", "args", "input", "tool_input", "action_input", "id", "type"];

export function isWrittenCall(reply: string, { tools, outputSchema }: ModelRequest): boolean {
  if (tools.length === 0) return false;
  const text = reply.trim();
  const marker = parseJson(text) === undefined ? text.search(MARKED_CALL) : -1;
  if (marker === 0) return true;
  if (marker > 0) return ENDS_AS_CALL.test(text) && leadsToMarker(text.slice(0, marker));
  // Whatever its keys, JSON may be the very answer that was asked for.
  if (outputSchema) return false;

  const start = text.search(/^(```|\[|\{)/m);
  const lead = text.slice(0, Math.max(start, 0));
  if (lead && (!ANNOUNCES.test(lead) || EXPLAINS.test(lead))) return false;
  const body = text
    .slice(lead.length)
    .replace(/^```\w{0,200}\s{0,200}|```$/g, "")
    .trimEnd();
  const names = tools.map(({ name }) => name);
  const called = /^\[?([\w-]{1,200})\((?:\w{1,200}=|\{|\))/.exec(body)?.[1];
  if (called) return names.includes(called) && /\)\]?$/.test(body);
  return /^[[{]/.test(body) && names.some((name) => body.includes(name)) && areCalls(readJson(body), names);
}

function leadsToMarker(lead: string): boolean {
  const prose = lead.replace(/```\w{0,200}\s{0,200}$/, "").trimEnd();
  if (prose.endsWith("`") || prose.endsWith(">") || EXPLAINS.test(prose)) return false;
  return ANNOUNCES.test(prose) || !prose.endsWith(":");
}

/** Calls on lines of their own become a list. */
function readJson(text: string): unknown {
  try {
    return JSON.parse(jsonrepair(text));
  } catch {
    return undefined;
  }
}

function areCalls(value: unknown, names: string[]): boolean {
  const { tool_calls, tool_call, function_call } = fieldsOf(value);
  const calls = [tool_calls ?? tool_call ?? function_call ?? value].flat();
  return (
    calls.length > 0 &&
    calls.every((each) => {
      const { function: inner } = fieldsOf(each);
      const call = fieldsOf(typeof inner === "object" ? inner : each);
      const keys = Object.keys(call);
      return (
        keys.length > 1 &&
        keys.every((key) => NAME_KEYS.includes(key) || OTHER_KEYS.includes(key)) &&
        NAME_KEYS.some((key) => names.some((name) => call[key] === name || call[key] === `functions.${name}`))
      );
    })
  );
}
