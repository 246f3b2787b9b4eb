import { z } from "zod";
import { describeFields, fieldErrors, httpUrl } from "../../../domain/validation";

const schema = z.object({
  url: httpUrl,
  seats: z.array(z.object({ tier: z.enum(["a", "b"], "must be a or b") })),
});

test.each([
  [{}, "url: is required; seats: is required"],
  [
    { url: "http://a.test", seats: [{ tier: "c" }, {}] },
    "seats.0.tier: must be a or b; seats.1.tier: is required",
  ],
  [{ url: null, seats: [] }, "url: must be an http or https URL"],
])("a missing field is told from a wrong one in %j", (given, message) => {
  expect(describeFields(fieldErrors(schema.safeParse(given).error!, given))).toBe(message);
});
