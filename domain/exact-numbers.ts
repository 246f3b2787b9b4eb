/** JSON can spell numbers that JavaScript would round, such as a 19-digit id. */
import { isSafeNumber, parse } from "lossless-json";

/** The first number in a JSON text whose value `JSON.parse` would change. Throws if it is not JSON. */
export function findRoundedNumber(json: string): string | undefined {
  let found: string | undefined;
  parse(json, null, {
    parseNumber(digits) {
      // A fraction may lose its last places, as it does in any program.
      if (!isSafeNumber(digits, { approx: true })) found ??= digits;
      return 0;
    },
    onDuplicateKey: ({ newValue }) => newValue,
  });
  return found;
}

/** Whether parsed JSON holds a number that may have been rounded on the way in. */
export function hasHugeNumber(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === "object" && value !== null && Object.values(value).some(hasHugeNumber);
}
