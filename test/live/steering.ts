/**
 * A model of 135 million parameters calls no tool and fills in no form by itself, and rambles. So its requests
 * are changed on their way to llama.cpp, whose own grammar, parser and stream do the rest. No reply is changed.
 */
import type { Format } from "./formats";

/** A call for the model to make, or a reply that never ends. */
export type Cue = { tool: string; arguments: Record<string, string> } | "endless";

/** Minutes of work, so that a slot that is idle soon after a cancel was freed by it. */
const ENDLESS_TOKENS = 7000;
const FORM = /by this schema:\n(.+)/;

export function steer(body: any, format: Format, cue: Cue | undefined): object {
  if (typeof cue === "object") {
    const properties = Object.fromEntries(
      Object.entries(cue.arguments).map(([name, value]) => [name, { enum: [value] }]),
    );
    const parameters = { type: "object", properties, required: Object.keys(properties) };
    // A required call may still come after any amount of text.
    return { ...body, ...format.requiring(cue.tool, parameters), ...format.beginning(body, "<tool_call>") };
  }
  const form = findForm(body);
  if (form) return { ...body, response_format: undefined, json_schema: form };
  if (body.response_format || body.text?.format || body.output_config?.format) return body;

  const prose = { ...body, ...format.beginning(body, "In short, the") };
  if (cue !== "endless") return { ...prose, stop: ["."], stop_sequences: ["."] };

  // The grammar allows no end before this call, and the call is longer than the cap.
  const lines = { type: "array", minItems: 500, items: { enum: ["on and ".repeat(10)] } };
  const call = format.requiring("go_on", { type: "object", properties: { lines }, required: ["lines"] });
  return { ...prose, ...call, [format.capField]: ENDLESS_TOKENS };
}

/** The schema that a council's brief ends with, narrowed to short texts and the fewest items. */
function findForm(body: any): object | undefined {
  const { content } = (body.messages ?? body.input).at(-1);
  const schema = FORM.exec(typeof content === "string" ? content : (content?.at(-1)?.text ?? ""))?.[1];
  if (!schema) return undefined;
  return JSON.parse(schema, (_, node) => {
    if (node?.type === "string" && !node.enum) return { type: "string", pattern: "^[A-Za-z][a-z ]{3,30}$" };
    return node?.type === "array" ? { ...node, maxItems: node.minItems ?? 0 } : node;
  });
}
