import { jsonrepair } from "jsonrepair";
import type { z } from "zod";
import { nestsTooDeep } from "./text";
import { describeFields, fieldErrors } from "./validation";

export type Parsed<Value> = { value: Value; problem?: undefined } | { problem: string };

/** Mends what models get wrong around JSON: a code fence, words before and after, stray commas and quotes. */
function readJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const [start, end] = [text.search(/[[{]/), Math.max(text.lastIndexOf("}"), text.lastIndexOf("]"))];
    return JSON.parse(jsonrepair(text.slice(start, end + 1)));
  }
}

export function parseStructured<Schema extends z.ZodType>(
  text: string,
  schema: Schema,
): Parsed<z.output<Schema>> {
  let json: unknown;
  try {
    json = readJson(text);
  } catch {
    return { problem: "It is not JSON." };
  }
  if (nestsTooDeep(json)) return { problem: "It nests too deep." };
  const parsed = schema.safeParse(json);
  return parsed.success
    ? { value: parsed.data }
    : { problem: describeFields(fieldErrors(parsed.error, json)) };
}
