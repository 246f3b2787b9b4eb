/** `settings` on a route or an assistant. */
import { z } from "zod";
import type { JsonObject } from "./model";
import { nestsTooDeep } from "./text";

const MAX_EXTRA_BODY_CHARS = 10_000;

/** With these, a call would no longer be the one that the brakes reserved for and the journal shows. */
const OWN_FIELDS = new Set(
  `model models messages input system instructions prompt tools functions mcp_servers stream stream_options
   previous_response_id conversation background n n_cmpl best_of api_base base_url api_key`.split(/\s+/),
);
const OUTPUT_CAP = /^(max_(completion_|output_|new_)?tokens|n(um)?_predict)$/;

function checkExtraBody(body: Record<string, unknown>, context: z.RefinementCtx): void {
  const refuse = (message: string, ...path: string[]): void =>
    context.addIssue({ code: "custom", message, path });
  if (nestsTooDeep(body, 10)) return refuse("must nest at most 10 deep");
  if (JSON.stringify(body).length > MAX_EXTRA_BODY_CHARS)
    return refuse(`must be at most ${MAX_EXTRA_BODY_CHARS} characters of JSON`);
  if (!z.json().safeParse(body).success) return refuse("must hold only JSON values");
  // A proxy such as LiteLLM lifts the fields of `extra_body` to the top level.
  for (const [fields, ...path] of [[body], [body.extra_body, "extra_body"]] as const)
    for (const key of Object.keys(fields ?? {})) {
      if (OUTPUT_CAP.test(key)) refuse("is set with maxOutputTokens", ...path, key);
      if (OWN_FIELDS.has(key)) refuse("is Butler's to set", ...path, key);
    }
}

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
    extraBody: (
      z.record(z.string(), z.unknown(), "must be a JSON object").superRefine(checkExtraBody) as z.ZodType<
        JsonObject,
        JsonObject
      >
    ).describe("Added to the top level of the request's body."),
  })
  .partial()
  .meta({ id: "ModelSettings", description: "A provider is sent only what is set." });
