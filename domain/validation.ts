import { z } from "zod";
import { preview } from "./text";

export const words = z
  .string({ error: ({ input }) => (input === undefined ? "is required" : "must be a string") })
  .regex(/\S/, "must not be empty");

export const httpUrl = z
  .url({ protocol: /^https?$/, error: "must be an http or https URL" })
  .regex(/^\P{Cc}*$/u, "must not hold control characters");

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

/** Intl takes these too, and reads BST as Bangladesh and CST as Chicago. */
const ABBREVIATION = /^(?!utc|gmt)[a-z]{3}$/i;

export const timeZone = z
  .string()
  .refine(
    (name) => isTimeZone(name) && !ABBREVIATION.test(name),
    'must be an IANA time zone, such as "Asia/Taipei"',
  );

export interface FieldError {
  field: string;
  message: string;
}

const fieldOf = (value: unknown, key: PropertyKey): unknown =>
  (Object(value) as Record<PropertyKey, unknown>)[key];

function isMissing(given: unknown, path: PropertyKey[]): boolean {
  const [parent, key] = [path.slice(0, -1).reduce(fieldOf, given), path.at(-1)];
  return typeof parent === "object" && key !== undefined && fieldOf(parent, key) === undefined;
}

function explain(issue: z.core.$ZodIssue, given: unknown): string {
  if (issue.code === "invalid_key") return (issue.issues[0] ?? issue).message;
  return issue.code !== "custom" && isMissing(given, issue.path) ? "is required" : issue.message;
}

/** One entry for each wrong, missing or unknown field, by its full name. `given` is what was parsed. */
export function fieldErrors(error: z.ZodError, given?: unknown): FieldError[] {
  const name = (path: PropertyKey[]): string => preview(path.map(String).join("."), 120);
  return error.issues
    .slice(0, 20)
    .flatMap((issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys
            .slice(0, 20)
            .map((key) => ({ field: name([...issue.path, key]), message: "unknown key" }))
        : [{ field: name(issue.path), message: explain(issue, given) }],
    )
    .slice(0, 20);
}

export function describeFields(errors: FieldError[]): string {
  return errors.map(({ field, message }) => (field ? `${field}: ${message}` : message)).join("; ");
}
