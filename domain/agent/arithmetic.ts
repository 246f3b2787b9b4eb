/** Exact arithmetic on fractions of big integers. */
import { ButlerError } from "../errors";

interface Value {
  top: bigint;
  /** Positive. */
  bottom: bigint;
  isPercent?: boolean;
}

export const MAX_EXPRESSION_CHARS = 5000;
const MAX_DIGITS = 30_000;
/** Over all the steps of one expression, which bounds its time. */
const MAX_TOTAL_DIGITS = 2_000_000;
const MAX_DEPTH = 100;
const EXACT_PLACES = 200;
const ROUNDED_PLACES = 20;

const TOKEN = /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|\*\*|[a-z]+|\S/giu;
const NUMBER = /^(\d*)\.?(\d*)(?:e(.+))?$/i;
const SPELLINGS = new Map(Object.entries({ "**": "^", "×": "*", "÷": "/", "−": "-", of: "*" }));

function refuse(why: string): never {
  throw new ButlerError("bad_expression", why);
}

const abs = (n: bigint): bigint => (n < 0n ? -n : n);
/** Near enough, and far cheaper than writing the number in base 10. */
const digitsOf = (n: bigint): number => n.toString(16).length * Math.log10(16);
const sizeOf = ({ top, bottom }: Value): number => Math.max(digitsOf(top), digitsOf(bottom));
const refuseSize = (): never => refuse(`The numbers grow too long: the limit is about ${MAX_DIGITS} digits.`);

function fraction(top: bigint, bottom: bigint): Value {
  if (bottom === 0n) refuse("It divides by zero.");
  let divisor = 1n;
  // Reducing takes quadratic time, and only saves room.
  if (abs(bottom) < 2n ** 128n) {
    divisor = abs(bottom);
    for (let rest = abs(top) % divisor; rest > 0n;) [divisor, rest] = [rest, divisor % rest];
  }
  if (bottom < 0n) divisor = -divisor;
  return { top: top / divisor, bottom: bottom / divisor };
}

function raise(base: Value, { top, bottom }: Value): Value {
  if (top % bottom !== 0n) refuse("An exponent must be a whole number, as roots are not exact.");
  const times = abs(top / bottom);
  const larger = abs(base.top) > base.bottom ? abs(base.top) : base.bottom;
  const digits = Math.min(Math.log10(Number(larger)), digitsOf(larger));
  if (times > 1_000_000n || digits * Number(times) > MAX_DIGITS) refuseSize();
  const [a, b] = [base.top ** times, base.bottom ** times];
  return top < 0n ? fraction(b, a) : fraction(a, b);
}

function add(a: Value, b: Value, sign: bigint): Value {
  // A pocket calculator makes 220 of 200 + 10%, and algebra 200.1. With 1 on the left they agree.
  if (b.isPercent && !a.isPercent && a.top !== a.bottom)
    refuse("Adding a percentage is ambiguous. For 200 plus 10%, write 200 * (1 + 10%).");
  const sum = fraction(a.top * b.bottom + sign * b.top * a.bottom, a.bottom * b.bottom);
  return { ...sum, isPercent: a.isPercent && b.isPercent };
}

const multiply = (a: Value, b: Value): Value => fraction(a.top * b.top, a.bottom * b.bottom);
const divide = (a: Value, b: Value): Value => fraction(a.top * b.bottom, a.bottom * b.top);

function readNumber(token: string): Value {
  const [, whole = "", places = "", exponent = "0"] = NUMBER.exec(token) ?? [];
  const scale = raise(fraction(10n, 1n), fraction(BigInt(exponent) - BigInt(places.length), 1n));
  return multiply(fraction(BigInt(whole + places), 1n), scale);
}

function evaluate(tokens: string[]): Value {
  let at = 0;
  let totalDigits = 0;
  const take = (token: string): boolean => tokens[at] === token && ++at > 0;
  const refuseToken = (): never =>
    refuse(
      `${at < tokens.length ? `"${tokens[at]?.slice(0, 20)}" is unexpected` : "It ends too soon"}. Use only numbers, + - * / ^, brackets, and % for percent.`,
    );
  function counted(value: Value): Value {
    const digits = sizeOf(value);
    totalDigits += digits;
    return digits > MAX_DIGITS || totalDigits > MAX_TOTAL_DIGITS ? refuseSize() : value;
  }

  function sum(depth: number): Value {
    for (let value = product(depth); ;) {
      if (take("+")) value = counted(add(value, product(depth), 1n));
      else if (take("-")) value = counted(add(value, product(depth), -1n));
      else return value;
    }
  }
  function product(depth: number): Value {
    for (let value = power(depth); ;) {
      if (take("*")) value = counted(multiply(value, power(depth)));
      else if (take("/")) value = counted(divide(value, power(depth)));
      else return value;
    }
  }
  function power(depth: number): Value {
    if (depth > MAX_DEPTH) refuse(`It nests deeper than ${MAX_DEPTH}.`);
    if (take("+")) return power(depth + 1);
    if (take("-")) {
      const value = power(depth + 1);
      return { ...value, top: -value.top };
    }
    const plain = operand(depth);
    const base = take("%") ? { ...fraction(plain.top, plain.bottom * 100n), isPercent: true } : plain;
    if (base.isPercent && tokens[at - 1] === "%" && /^[\d.(]/.test(tokens[at] ?? ""))
      refuse("% means percent here, and there is no remainder operator.");
    return counted(take("^") ? raise(base, power(depth + 1)) : base);
  }
  function operand(depth: number): Value {
    if (take("(")) {
      const value = sum(depth + 1);
      return take(")") ? value : refuseToken();
    }
    return /^\.?\d/.test(tokens[at] ?? "") ? readNumber(tokens[at++] ?? "") : refuseToken();
  }

  const value = sum(0);
  return at < tokens.length ? refuseToken() : value;
}

function format({ top, bottom }: Value): string {
  const isExact = (top * 10n ** BigInt(EXACT_PLACES)) % bottom === 0n;
  const leadingZeros = Math.max(0, String(bottom).length - String(abs(top)).length);
  const places = isExact ? EXACT_PLACES : ROUNDED_PLACES + leadingZeros;
  const scaled = (abs(top) * 10n ** BigInt(places) * 2n + bottom) / (2n * bottom);
  const digits = String(scaled).padStart(places + 1, "0");
  const text = `${top < 0n ? "-" : ""}${digits.slice(0, -places)}.${digits.slice(-places)}`;
  return isExact ? text.replace(/\.?0{0,200}$/, "") : `${text} (rounded)`;
}

/** Throws `bad_expression`, with the cause. */
export function calculate(expression: string): string {
  // Only full-width forms: a general normalisation would turn 2² into 22.
  const text = expression.replace(/[\uFF01-\uFF5E]/g, (wide) => wide.normalize("NFKC"));
  if (text.includes(","))
    refuse("A comma is ambiguous. Write no thousands separators, and a point for decimals: 1234.5.");
  return format(evaluate((text.match(TOKEN) ?? []).map((token) => SPELLINGS.get(token) ?? token)));
}
