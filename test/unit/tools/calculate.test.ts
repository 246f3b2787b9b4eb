import fc from "fast-check";
import { calculate } from "../../../domain/agent/arithmetic";

test.each([
  ["0.1 + 0.2", "0.3"],
  ["9007199254740993 * 3", "27021597764222979"],
  ["2^64 - 1", "18446744073709551615"],
  ["1 / 3 * 3", "1"],
  ["2 / 3", "0.66666666666666666667 (rounded)"],
  ["-1 / 3e10", "-0.000000000033333333333333333333 (rounded)"],
  ["15% of 2000", "300"],
  ["1000 * (1 + 5%) ** 2", "1102.5"],
  ["5% + 3%", "0.08"],
  ["-2^2 + 2^3^2 + 2^-1", "508.5"],
  ["10 - 4 - 3 + 8 / 4 / -2", "2"],
  ["（１．５ × 4） ÷ .5", "12"],
  ["1.5e-3 - 0.0015", "0"],
  ["1e250", `1${"0".repeat(250)}`],
])("%s", (expression, result) => expect(calculate(expression)).toBe(result));

test.each([
  ["1,234 + 1", /comma is ambiguous/],
  ["1 234", /"234" is unexpected/],
  ["1.234.567", /".567" is unexpected/],
  ["2²", /"²" is unexpected/],
  ["200 + 10%", /200 \* \(1 \+ 10%\)/],
  ["10 % 3", /no remainder/],
  ["1 / (2 - 2)", /divides by zero/],
  ["0^-1", /divides by zero/],
  ["2^0.5", /whole number/],
  ["Math.max(1)", /"Math" is unexpected/],
  ["(1 + ", /ends too soon/],
  ["9^9^9", /too long/],
  ["1e999999999", /too long/],
  ["9^20000 * 9^20000", /too long/],
  [`9^20000${"*1".repeat(2000)}`, /too long/],
  ["(".repeat(4000), /nests deeper/],
])("refusal %#", (expression, why) => expect(() => calculate(expression)).toThrow(why));

test("sums of money agree with whole cents", () => {
  const money = (cents: number) => String(cents / 100);
  fc.assert(
    fc.property(fc.array(fc.integer(), { minLength: 1 }), (cents) => {
      expect(calculate(cents.map(money).join(" + "))).toBe(money(cents.reduce((a, b) => a + b)));
    }),
    { seed: 1 },
  );
});
