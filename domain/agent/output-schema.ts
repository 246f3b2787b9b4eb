/** A task's `outputSchema`: JSON Schema, draft 2020-12 or 7. */
import { Ajv, type Options } from "ajv";
import { Ajv2020 } from "ajv/dist/2020";
import addFormats from "ajv-formats";
import { RE2JS } from "re2js";
import { z } from "zod";
import type { JsonObject } from "../models/model";

/** A pattern comes from a user and runs on a shared worker, so it gets an engine that can't backtrack. */
const regExp = Object.assign(
  (pattern: string) => {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(pattern));
    return { test: (text: string) => compiled.matcher(text).find(), toString: () => pattern };
  },
  { code: "re2" },
);
const OPTIONS: Options = {
  strictSchema: true,
  strictTypes: false,
  strictTuples: false,
  logger: false,
  code: { regExp },
};

/** Throws if it is no valid schema, or has a keyword that would be ignored. */
export function compileOutputSchema(schema: JsonObject): z.ZodType {
  const isDraft7 = typeof schema.$schema === "string" && schema.$schema.includes("draft-07");
  const validate = addFormats(isDraft7 ? new Ajv(OPTIONS) : new Ajv2020(OPTIONS)).compile({
    ...schema,
    $async: false,
  });
  return z.unknown().superRefine((value, context) => {
    if (validate(value)) return;
    for (const { instancePath, message, params } of validate.errors ?? []) {
      context.addIssue({
        code: "custom",
        path: instancePath.split("/").slice(1),
        message: `${message} ${JSON.stringify(params)}`,
      });
    }
  });
}
