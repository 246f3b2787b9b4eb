import { z } from "zod";
import { interval } from "./duration";

export const toolSettings = z.strictObject({ timeout: interval.prefault("2m") });

export const mcpSettings = z.strictObject({});
