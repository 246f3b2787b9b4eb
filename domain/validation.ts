import { z } from "zod";
import { preview } from "./text";

export const words = z
  .string({ error: ({ input }) => (input === undefined ? "is required" : "must be a string") })
  .regex(/\S/, "must not be empty");

export const httpUrl = z.url({ protocol: /^https?$/, error: "must be an http or https URL" });

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

export const timeZone = z.string().refine(isTimeZone, 'must be an IANA time zone, such as "Asia/Taipei"');

export interface FieldError {
  field: string;
  message: string;
}

/** One entry for each wrong or unknown field, by its full name. */
export function fieldErrors(error: z.ZodError): FieldError[] {
  const name = (path: PropertyKey[]): string => preview(path.map(String).join("."), 120);
  return error.issues
    .flatMap((issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys
            .slice(0, 20)
            .map((key) => ({ field: name([...issue.path, key]), message: "unknown key" }))
        : [
            {
              field: name(issue.path),
              message: issue.code === "invalid_key" ? (issue.issues[0] ?? issue).message : issue.message,
            },
          ],
    )
    .slice(0, 20);
}

export function describeFields(errors: FieldError[]): string {
  return errors.map(({ field, message }) => (field ? `${field}: ${message}` : message)).join("; ");
}
