import { pattern } from "./language";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** The time of day is not known here, so each of these lasts long enough to cover its end. */
const NAMED_TIMES: [RegExp, number][] = [
  [/next month|下[个個]?月/, 62 * DAY],
  [/this month|end of (?:the )?month|月底/, 31 * DAY],
  [/next (?:week|(?:mon|tues|wednes|thurs|fri|satur|sun)day)|下[个個]?(?:[周週]|星期|[礼禮]拜)/, 14 * DAY],
  [/day after tomorrow|[后後]天/, 3 * DAY],
  [/tomorrow|overnight|in the morning|明[天早晚日]/, 2 * DAY],
  [/(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:[周週]|星期|[礼禮]拜)[一二三四五六日天]/, 8 * DAY],
  [/this week|end of (?:the )?week|[本这這][周週]|[周週]末/, 7 * DAY],
  [
    /today|tonight|this (?:morning|afternoon|evening)|end of (?:the )?day|\beod\b|今[天晚日]|下午|傍晚|晚上|下班前/,
    DAY,
  ],
  [
    /\b(?:by|at|before) (?:noon|midnight|\d{1,2}(?::\d\d| ?[ap]m))|[\d二两兩三四五六七八九十][点點](?:半|之?前)/,
    DAY,
  ],
];

const UNITS: [RegExp, number][] = [
  [/sec(?:ond)?s?|秒/, SECOND],
  [/min(?:ute)?s?|分[钟鐘]?(?![析享类類配支])/, MINUTE],
  [/刻[钟鐘]/, 15 * MINUTE],
  [/hours?|hrs?|h|小[时時]|[钟鐘][头頭]/, HOUR],
  [/(?:business |working )?days?|天|工作[日天]/, DAY],
  [/weeks?|[周週]|星期|[礼禮]拜/, 7 * DAY],
  [/months?|(?<=[个個半])月/, 31 * DAY],
];
const ANY_UNIT = new RegExp(UNITS.map(([unit]) => `(${unit.source})`).join("|"));

const ONE_TO_NINETEEN = `one two three four five six seven eight nine ten eleven twelve thirteen fourteen
  fifteen sixteen seventeen eighteen nineteen`.split(/\s+/);
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");
const NUMBER_WORDS = new Map<string, number>([
  ...ONE_TO_NINETEEN.map((word, i): [string, number] => [word, i + 1]),
  ...TENS.map((word, i): [string, number] => [word, (i + 2) * 10]),
  ...Object.entries({ a: 1, an: 1, another: 1, couple: 3, few: 5, several: 7 }),
]);
const WORD = new RegExp([...NUMBER_WORDS.keys()].join("|"));

// Only a number next to its unit matches, so a range gives its upper end.
const AMOUNTS = new RegExp(
  pattern`
    (\d{1,6}(?:\.\d{1,3})?|\b${WORD}(?:[ -]${WORD})?\b|[零一二两兩三四五六七八九十百几幾数數]{1,6})
    [个個]?( and a half|半)?(?: of)?(?: more)?[ -]?${ANY_UNIT}(?![a-z])`,
  "g",
);

/** Wordings that `AMOUNTS` would misread, in a form that it reads. */
const REWORDINGS: [RegExp, string][] = [
  [/\ban? (hour|day|minute|week) and a half/g, "1.5 $1"],
  [/\ban? (hour|day|minute|week) or two/g, "2 $1"],
  [/\b(?:a )?half(?: an?)?[ -](?=hour|day|minute)|(?<![个個])半[个個]?(?=小|[钟鐘天分月])/g, "0.5 "],
  [/\bquarter (?:of an )?hour/g, "15 min"],
  // These are manners of speaking, not measures; 十分 is "very".
  [/\b(?:a|one) sec(?:ond)?\b|十分(?![钟鐘])/g, ""],
  // A clock time or a span of the past.
  [/[点點][\d一二三四五十]{1,3}分|\b(?:last|past) \w+ \w+|\w+ \w+ ago\b/g, ""],
];

/** The time that a normalised sentence states, in milliseconds. Vague amounts are read generously. */
export function statedDuration(sentence: string): number | null {
  const text = REWORDINGS.reduce((so, [from, to]) => so.replaceAll(from, to), sentence);
  let longest = NAMED_TIMES.find(([name]) => name.test(text))?.[1] ?? 0;
  let last = { end: 0, unit: 0, total: 0 };
  for (const match of text.matchAll(AMOUNTS)) {
    const [whole, amount = "", half, ...units] = match;
    const unit = UNITS[units.findIndex(Boolean)]?.[1] ?? 0;
    // "1 hour and 30 minutes" adds up.
    const continues = unit < last.unit && /^(?: |又| and )?$/.test(text.slice(last.end, match.index));
    const total = (toNumber(amount) + (half ? 0.5 : 0)) * unit + (continues ? last.total : 0);
    last = { end: match.index + whole.length, unit, total };
    // "Today, in ten minutes" is ten minutes.
    longest = longest === DAY && unit < DAY ? total : Math.max(longest, total);
  }
  return longest > 0 ? Math.round(longest) : null;
}

function toNumber(amount: string): number {
  if (/^\d/.test(amount)) return Number(amount);
  if (!/^[a-z]/.test(amount)) return chineseNumber(amount);
  const [first = 0, second] = amount.split(/[ -]/).map((word) => NUMBER_WORDS.get(word) ?? 0);
  // "twenty five" is a sum; "a few" and "five-ten" are their last word.
  return first >= 20 && second !== undefined && second < 10 ? first + second : (second ?? first);
}

function chineseNumber(amount: string): number {
  let total = 0;
  let digit = 0;
  for (const character of amount.replaceAll(/[两兩]/g, "二").replaceAll(/[几幾数數]/g, "五")) {
    if (character === "十" || character === "百") {
      total += (digit || 1) * (character === "十" ? 10 : 100);
      digit = 0;
    } else {
      // Two digits in a row, as in 三五, are a range.
      digit = "零一二三四五六七八九".indexOf(character);
    }
  }
  return total + digit;
}
