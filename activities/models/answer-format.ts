/** When, and in what form, a provider is asked to hold its model to the answer's schema. */
import type { JsonObject, ModelRequest, ProviderEndpoint } from "../../domain/models/model";
import { toPortableSchema } from "../../domain/models/portable-schema";

export interface AnswerFormat {
  schema: JsonObject;
  /** Every object names all of its properties, as Anthropic demands. */
  isClosed: boolean;
  /** And requires them all, as OpenAI's strict mode does. */
  isStrict: boolean;
}

/** On other servers a format is a grammar for the whole reply, which leaves no way to call a tool. */
const CALLS_TOOLS_UNDER_FORMAT = /(^|\/)(gpt-\d|o\d|claude-)/;
/** From the notice that `nextMove` gives. */
const ASKED_AGAIN = "Your last reply is not the JSON that was asked for";

export function toAnswerFormat(request: ModelRequest, endpoint: ProviderEndpoint): AnswerFormat | undefined {
  const { outputSchema, tools, messages, model } = request;
  if (outputSchema?.type !== "object" && !outputSchema?.$ref) return undefined;
  const news = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const needsNoTool =
    tools.length === 0 || news.some(({ role, text }) => role === "user" && text.includes(ASKED_AGAIN));
  if (!needsNoTool && endpoint.baseUrl && !CALLS_TOOLS_UNDER_FORMAT.test(model)) return undefined;

  const portable = toPortableSchema(outputSchema);
  if (portable.problem !== undefined || Object.keys(portable.schema.properties ?? {}).length === 0)
    return undefined;
  const traits = { isClosed: true, isStrict: true };
  return { schema: close(portable.schema, traits), ...traits };
}

/** Anthropic refuses bounds on a number, and OpenAI a default. The answer is checked in full anyway. */
function close(portable: JsonObject, traits: Omit<AnswerFormat, "schema">): JsonObject {
  const { minimum: _minimum, maximum: _maximum, default: _default, ...schema } = portable;
  const inner = (each: unknown): JsonObject => close(each as JsonObject, traits);
  if (Array.isArray(schema.anyOf)) schema.anyOf = schema.anyOf.map(inner);
  if (schema.items) schema.items = inner(schema.items);
  if (schema.type !== "object") return schema;

  const named = Object.entries(schema.properties ?? {});
  if (named.length > 0)
    schema.properties = Object.fromEntries(named.map(([name, each]) => [name, inner(each)]));
  schema.additionalProperties ??= named.length === 0;
  traits.isClosed &&= schema.additionalProperties === false;
  traits.isStrict &&= traits.isClosed && [schema.required ?? []].flat().length === named.length;
  return schema;
}
