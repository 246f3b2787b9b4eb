import { z } from "zod";
import { modelName } from "../models/routing";
import { id } from "./tasks";

export const MAX_REPLAYS = 1000;

export const replayOne = z.strictObject({
  model: modelName.optional().describe("For the steps that have no result yet."),
});

export const replayMany = z.strictObject({
  errorCode: z.string().regex(/^\w+$/, "must be an error code, such as provider_down").optional(),
  since: z
    .union(
      [z.iso.datetime({ offset: true }), z.iso.date().transform((day) => `${day}T00:00:00Z`)],
      "must be an ISO 8601 date, or a time with its zone",
    )
    // Postgres knows fewer zones and years than ISO 8601.
    .transform((time) => new Date(time).toISOString())
    .refine((time) => /^[1-9]/.test(time), "must be in the years 1000 to 9999")
    .optional(),
  dryRun: z.boolean().default(false),
});

export const replayed = z.object({
  dryRun: z.boolean(),
  replayed: z.array(z.object({ id })),
  skipped: z.array(z.object({ id, reason: z.string() })),
  more: z.boolean().describe(`More than ${MAX_REPLAYS} tasks matched.`),
});

export type Replayed = z.infer<typeof replayed>;
