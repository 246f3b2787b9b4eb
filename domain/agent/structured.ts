import { jsonrepair } from "jsonrepair";
import type { z } from "zod";
import { findRoundedNumber } from "../exact-numbers";
import { parseJson } from "../json";
import { nestsTooDeep, preview } from "../text";
import { describeFields, fieldErrors } from "../validation";

export type Parsed<Value> = { value: Value; problem?: undefined } | { problem: string };

/** Mends what models get wrong around JSON: a code fence, words before and after, stray commas and quotes. */
function mendJson(text: string): string {
  if (parseJson(text) !== undefined) return text;
  const [start, end] = [text.search(/[[{]/), Math.max(text.lastIndexOf("}"), text.lastIndexOf("]"))];
  return jsonrepair(text.slice(start, end + 1));
}

export function parseStructured<Schema extends z.ZodType>(
  text: string,
  schema: Schema,
): Parsed<z.output<Schema>> {
  let mended: string;
  let json: unknown;
  try {
    mended = mendJson(text);
    json = JSON.parse(mended);
  } catch {
    return { problem: "It is not JSON." };
  }
  if (nestsTooDeep(json)) return { problem: "It nests too deep." };
  const rounded = findRoundedNumber(mended);
  if (rounded)
    return { problem: `The number ${preview(rounded)} can't be kept exactly. Write it as a string.` };
  const parsed = schema.safeParse(json);
  return parsed.success
    ? { value: parsed.data }
    : { problem: describeFields(fieldErrors(parsed.error, json)) };
}
