import { findPromise } from "../../../domain/watchdog/promises";

type Labelled = { text: string; promise: boolean };
// Both sets are model-labelled. Never change a rule to fit the held-out one: it would measure nothing.
const tuning: Labelled[] = require("./tuning.json");
const heldOut: Labelled[] = require("./held-out.json");

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

test("labels every tuning message rightly", () => {
  expect(tuning.filter(({ text, promise }) => (findPromise(text) !== undefined) !== promise)).toEqual([]);
});

describe("messages that the rules were not tuned on", () => {
  const seen = new Set(tuning.map(({ text }) => text));
  const unseen = heldOut.filter(({ text }) => !seen.has(text));
  const flagged = unseen.filter(({ text }) => findPromise(text));
  const right = flagged.filter(({ promise }) => promise).length;

  test("number 150 or more", () => expect(unseen.length).toBeGreaterThanOrEqual(150));
  test("precision", () => expect(right / flagged.length).toBeGreaterThanOrEqual(0.9));
  test("recall", () =>
    expect(right / unseen.filter(({ promise }) => promise).length).toBeGreaterThanOrEqual(0.9));
});

test.each([
  ["give me five minutes", 5 * MINUTE],
  ["Give me twenty-five minutes.", 25 * MINUTE],
  ["Give me half an hour.", 30 * MINUTE],
  ["Give me an hour and a half.", 90 * MINUTE],
  ["Give me a few minutes.", 5 * MINUTE],
  ["I'll be back in 10–15 min.", 15 * MINUTE],
  ["I'll be back in 1 hour and 30 minutes.", 90 * MINUTE],
  ["I'll report back in 1.5 hours.", 90 * MINUTE],
  ["The build took 3 hours, so give me 5 minutes.", 5 * MINUTE],
  ["Let me check. It may take 20 minutes.", 20 * MINUTE],
  ["One moment. I’ll follow up tomorrow", 2 * DAY],
  ["I'll follow up next week.", 14 * DAY],
  ["给我5分钟", 5 * MINUTE],
  ["給我１５分鐘", 15 * MINUTE],
  ["等我二十五分鐘", 25 * MINUTE],
  ["給我半小時", 30 * MINUTE],
  ["给我一个半小时", 90 * MINUTE],
  ["给我三到五分钟", 5 * MINUTE],
  ["我兩個小時後回覆你", 2 * HOUR],
  ["我明天回覆你", 2 * DAY],
  ["我下週再跟你說", 14 * DAY],
  ["be right back", null],
  ["One sec.", null],
  ["稍後回覆", null],
])("the duration of %s", (message, withinMs) => {
  expect(findPromise(message)?.withinMs).toBe(withinMs);
});

test("quotes the promising sentence as it was written", () => {
  expect(findPromise("The schema is in. I’ll send `a.csv` tomorrow. Bye!")?.quote).toBe(
    "I’ll send `a.csv` tomorrow.",
  );
});

test("shortens a long quote", () => {
  expect(findPromise(`I'll follow up on ${"this and ".repeat(30)}that.`)?.quote).toHaveLength(200);
});

test("finds a promise at the end of a long answer, and none in the answer", () => {
  const answer =
    "Let me check the plan.\n\n1. Wait ten minutes.\n2. The host will reply tomorrow.\n\n".repeat(500);
  expect(findPromise(answer)).toBeUndefined();
  expect(findPromise(`${answer}I'll report back.`)?.quote).toBe("I'll report back.");
});

test("examines only the last 20,000 characters", () => {
  const followedBy = (length: number) => "I'll report back.".padEnd(length, "\nA fact.");
  expect(findPromise(followedBy(20_000))?.quote).toBe("I'll report back.");
  expect(findPromise(followedBy(20_020))).toBeUndefined();
});

test("tells code from prose when the examined part begins inside a code block", () => {
  const code = `~~~\n${"log(1) // I'll follow up tomorrow\n".repeat(1000)}~~~\n`;
  expect(findPromise(code)).toBeUndefined();
  expect(findPromise(`${code}I'll report back.`)?.quote).toBe("I'll report back.");
});
