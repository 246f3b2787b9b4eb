/** `settings` on a route or an assistant. */
import { z } from "zod";
import { nestsTooDeep } from "../text";
import { findExtraBodyProblem } from "./extra-body";
import type { JsonObject } from "./model";

const MAX_EXTRA_BODY_CHARS = 10_000;

/** A proxy or provider would send the call, or its key, somewhere that the brakes and the operator did not choose. */
const REDIRECTS = ["models", "mcp_servers", "api_base", "base_url", "api_key"];

function checkExtraBody(body: Record<string, unknown>, context: z.RefinementCtx): void {
  const refuse = (message: string): void => context.addIssue({ code: "custom", message });
  if (nestsTooDeep(body, 10)) return refuse("must nest at most 10 deep");
  if (JSON.stringify(body).length > MAX_EXTRA_BODY_CHARS)
    return refuse(`must be at most ${MAX_EXTRA_BODY_CHARS} characters of JSON`);
  if (!z.json().safeParse(body).success) return refuse("must hold only JSON values");
  const problem = findExtraBodyProblem(body as JsonObject);
  if (problem) return refuse(problem.replace(/^extraBody /, ""));
  const redirect = Object.keys({ ...body, ...(body.extra_body as object) }).find((key) =>
    REDIRECTS.includes(key),
  );
  if (redirect) refuse(`may not set "${redirect}", which would send the call elsewhere`);
}

const anyObject = z.record(z.string(), z.unknown(), "must be a JSON object");
const extraBody = anyObject.superRefine(checkExtraBody) as z.ZodType<JsonObject, JsonObject>;

const upTo = (max: number): z.ZodNumber => z.number(`must be a number from 0 to ${max}`).min(0).max(max);

export const modelSettings = z
  .strictObject({
    temperature: upTo(2),
    topP: upTo(1),
    effort: z
      .string()
      .regex(/^[a-z]{1,20}$/, 'must be the provider\'s own word, such as "low" or "high"')
      .describe("How much the model reasons."),
    maxOutputTokens: z
      .int("must be a whole number from 1 to 1000000000")
      .min(1)
      .max(1e9)
      .describe("Lowers the task's maxOutputTokens, and never raises it."),
    extraBody: extraBody.describe("Added to the top level of the request's body."),
  })
  .partial()
  .meta({ id: "ModelSettings", description: "A provider is sent only what is set." });
