import { z } from "zod";

export const webSettings = z.strictObject({ search: z.boolean().default(true) });
