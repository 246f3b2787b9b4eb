import { z } from "zod";

const addressOrRange = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], {
  error: "must be an IP address or a range, such as 10.1.2.3 or 10.1.0.0/16",
});

export const webSettings = z.strictObject({
  search: z.boolean().default(true),
  allowPrivate: z.boolean().default(false),
  allowAddresses: z.array(addressOrRange).default([]),
});

export type AddressRules = Pick<z.output<typeof webSettings>, "allowPrivate" | "allowAddresses">;
