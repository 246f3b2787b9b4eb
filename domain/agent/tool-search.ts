/**
 * An agent with too many tools to be sent gets these two in their place. Its list then never changes
 * within a task, and a server that lets a model call only declared tools still lets it call them all.
 */
import { searchMemories } from "../contracts/memory";
import type { ToolCall, ToolSpec } from "../models/model";
import { toPortableSchema } from "../models/portable-schema";
import { clip } from "../text";
import { nameBriefly } from "./team-list";

export const SEARCH_TOOLS = "search_tools";
export const CALL_TOOL = "call_tool";

const MAX_SHOWN = 5;
const MAX_NAMED = 20;
const MAX_LIST_CHARS = 4000;

export function searchSpecs(searchable: ToolSpec[]): ToolSpec[] {
  const names = nameBriefly(searchable.map(({ name }) => name));
  return [
    {
      name: SEARCH_TOOLS,
      description: `Finds tools by keywords, among ${searchable.length} more that you have: ${names}`,
      parameters: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
    },
    {
      name: CALL_TOOL,
      description: `Calls a tool that ${SEARCH_TOOLS} found`,
      parameters: {
        type: "object",
        properties: { name: { type: "string" }, arguments: { type: "object", additionalProperties: true } },
        required: ["name", "arguments"],
      },
    },
  ];
}

/** Best first, by the ranking that `recall` uses. */
function rank(searchable: ToolSpec[], query: string): ToolSpec[] {
  const spaced = (words: string): string => words.replace(/(?<=[a-z])(?=[A-Z])/g, " ");
  const entries = searchable.map((spec) => ({ spec, key: spaced(spec.name), text: spec.description }));
  const exact = searchable.filter(({ name }) => name === query.trim());
  return [...new Set([...exact, ...searchMemories(entries, spaced(query)).map(({ spec }) => spec)])];
}

function show({ name, description, parameters }: ToolSpec): string {
  const portable = toPortableSchema(parameters);
  const schema = portable.problem === undefined ? portable.schema : parameters;
  return JSON.stringify({ name, description, arguments: schema });
}

export function searchTools(searchable: ToolSpec[], query: string): string {
  const namesOf = (specs: ToolSpec[]): string => specs.map(({ name }) => name).join(", ");
  const found = rank(searchable, query);
  if (found.length === 0)
    return `No tool matches. Search for one of these names: ${clip(namesOf(searchable), MAX_LIST_CHARS)}`;
  const rest = found.slice(MAX_SHOWN);
  return [
    `Call one with ${CALL_TOOL}, giving its name and arguments.`,
    ...found.slice(0, MAX_SHOWN).map(show),
    ...(rest.length > 0
      ? [`${rest.length} more match less well, such as: ${namesOf(rest.slice(0, MAX_NAMED))}`]
      : []),
  ].join("\n");
}

/** The call that a `call_tool` stands for. Whether the agent has that tool is checked as for any call. */
export function unwrapCall(call: ToolCall): ToolCall {
  if (call.name !== CALL_TOOL || call.arguments === null) return call;
  const { name, arguments: args, ...beside } = call.arguments;
  const inner = args ?? {};
  if (typeof name !== "string" || typeof inner !== "object" || Array.isArray(inner)) return call;
  // Arguments beside `name` would be lost, and the tool run without them.
  return Object.keys(beside).length > 0 ? call : { id: call.id, name, arguments: inner };
}
