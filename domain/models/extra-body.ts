/** A setting's `extraBody`: fields of one server's own, added to what Butler sends. */
import { isJsonObject, type JsonObject } from "./model";

/** The budgets, the stream and the transcript rest on these, under each name that a server knows. */
const RESERVED = [
  /^(max_(completion_|output_|new_)?tokens|n_predict|num_predict|n|n_cmpl|best_of|max_tool_calls)$/,
  /^(stream|stream_options|background)$/,
  /^(model|messages|input|prompt|system|instructions|tools|previous_response_id|conversation)$/,
];
/** A proxy or server lifts the fields of these to the top. */
const PASSED_THROUGH = ["extra_body", "options"];

/** Why it can't be sent, if so. */
export function findExtraBodyProblem(extraBody: JsonObject): string | undefined {
  const keys = [extraBody, ...PASSED_THROUGH.map((key) => extraBody[key])]
    .filter(isJsonObject)
    .flatMap(Object.keys);
  const reserved = keys.find((key) => RESERVED.some((names) => names.test(key)));
  return reserved && `extraBody may not set "${reserved}", which Butler sets itself`;
}

/** An object that both have, such as `reasoning`, gets the fields of both. */
export function withExtraBody<Body extends object>(body: Body, extraBody: JsonObject = {}): Body {
  const extras = Object.entries(extraBody).map(([key, extra]) => {
    const own = (body as JsonObject)[key];
    return [key, isJsonObject(own) && isJsonObject(extra) ? { ...own, ...extra } : extra] as const;
  });
  return { ...body, ...Object.fromEntries(extras) };
}
