/** A setting's `extraBody`: fields of one server's own, added to what Butler sends. */
import type { JsonObject, ModelRequest } from "../../domain/model";
import { modelSettings } from "../../domain/model-settings";
import { describeFields, fieldErrors } from "../../domain/validation";
import { ProviderFailure } from "./provider-faults";

/** The budgets rest on the request, so it is checked here too, wherever its settings came from. */
export function checkExtraBody({ settings }: ModelRequest): void {
  const { error } = modelSettings.safeParse({ extraBody: settings?.extraBody });
  if (!error) return;
  const words = describeFields(fieldErrors(error, settings));
  throw new ProviderFailure({ words, verdict: "invalid_request", didNoWork: true });
}

/** An object that both have, such as `reasoning`, gets the fields of both. */
export function withExtraBody<Body extends object>(body: Body, { settings }: ModelRequest): Body {
  const extras = Object.entries(settings?.extraBody ?? {}).map(([key, extra]) => {
    const own = (body as JsonObject)[key];
    // The searches that were reserved for stay the most that may run.
    if (key === "max_tool_calls") return [key, own ?? extra] as const;
    return [key, isObject(own) && isObject(extra) ? { ...own, ...extra } : extra] as const;
  });
  return { ...body, ...Object.fromEntries(extras) };
}

function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
