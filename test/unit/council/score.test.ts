import fc from "fast-check";
import { ballotFile, rules } from "../../../domain/council/rules";
import { scoreMeeting } from "../../../domain/council/score";

const score = (items: object[], more = {}) =>
  scoreMeeting(ballotFile.parse({ stakes: "exploration", seats: 3, items, ...more }), rules.parse({}));

/** "f90*2 a95 -" is a vote for with weight 2, one against and an abstention. */
function item(kind: string, ballots: string, severities: string[] = [], ruling?: string) {
  const votes = ballots.split(" ").map((text) => {
    const [selfScore, weight] = text.slice(1).split("*").map(Number);
    return { vote: { f: "for", a: "against", "-": "abstain" }[text[0]!], selfScore, weight };
  });
  return { kind, votes, objections: severities.map((severity) => ({ severity })), ruling };
}

test.each([
  ["the manual's example", item("general", "f90*2 f80 a95", ["medium"]), 75, true, true],
  ["an abstention is a ballot but no score", item("general", "f90 f80 -"), 85, true, true],
  ["a tie fails, and then dissent costs nothing", item("general", "f90 a50"), 70, false, false],
  ["one ballot of three is no quorum", item("general", "f90"), 90, false, false],
  ["only abstentions", item("general", "- - -"), 0, false, false],
  ["a major item needs every seat", item("major", "f90 f90"), 90, false, false],
  ["a major item with every seat", item("major", "f90 f90 f90", ["low", "low"]), 88, true, true],
  ["a high objection holds the meeting up", item("general", "f90 f90 f90", ["high"]), 82, true, false],
  ["a critical objection", item("general", "f100 f100 f100", ["critical"]), 0, true, false],
  ["no ballot decides a direction item", item("direction", "f90 f90 f90"), 90, false, false],
  [
    "an approval overrides ballots and objections",
    item("major", "f90 f90 a90", ["high"], "approved"),
    72,
    true,
    true,
  ],
  ["exactly the threshold", item("general", "f65*0.1 f65*0.2 f65*0.7"), 65, true, true],
  ["just under the threshold", item("general", "f64.999 f64.999"), 64.999, true, false],
])("%s", (_name, one, points, itemPassed, passed) => {
  expect(score([one])).toMatchObject({
    score: points,
    passed,
    items: [{ score: points, passed: itemPassed }],
  });
});

test("the meeting weighs its items, holds each to its floor, and leaves out what the user rejected", () => {
  const [good, poor] = [item("major", "f100 f100 f100"), item("general", "f55 f55")];
  expect(score([good, poor])).toMatchObject({ score: 85, reasons: [expect.stringMatching(/item 2.*floor/)] });
  expect(score([good, { ...poor, ruling: "approved" }])).toMatchObject({ score: 85, passed: true });
  const rejected = { ...poor, ruling: "rejected" };
  expect(score([good, rejected])).toMatchObject({ score: 100, passed: true, items: [{}, { score: 55 }] });
  expect(score([rejected])).toMatchObject({ score: null, passed: false });
  expect(score([good], { stakes: undefined })).toMatchObject({ threshold: 95, floor: 90 });
});

const anyObjection = fc.record({
  severity: fc.constantFrom("low", "medium", "high", "critical"),
  resolved: fc.boolean(),
});
const anyVote = fc.record({
  vote: fc.constantFrom("for", "for", "against", "abstain"),
  selfScore: fc.integer({ min: 0, max: 1000 }).map((tenths) => tenths / 10),
  weight: fc.integer({ min: 1, max: 50 }).map((tenths) => tenths / 10),
});
const anyItem = fc.record({
  kind: fc.constantFrom("general", "major", "direction"),
  votes: fc.array(anyVote, { maxLength: 5 }),
  objections: fc.array(anyObjection, { maxLength: 3 }),
  ruling: fc.constantFrom(null, null, "approved", "rejected"),
});
const outcome = (items: object[]) => {
  const verdict = score(items, { seats: 5 });
  return {
    score: verdict.score,
    passed: verdict.passed,
    items: verdict.items.map((each) => [each.score, each.passed] as const),
  };
};
const seeded = { seed: 7, numRuns: 300 };

test("an added objection never raises a score, or makes a meeting pass", () => {
  const property = fc.property(
    anyItem,
    fc.array(anyItem, { maxLength: 2 }),
    anyObjection,
    (first, rest, added) => {
      const before = outcome([first, ...rest]);
      const after = outcome([{ ...first, objections: [...first.objections, added] }, ...rest]);
      expect(after.items[0]![0]).toBeLessThanOrEqual(before.items[0]![0]);
      expect(after.items[0]![0]).toBeGreaterThanOrEqual(0);
      expect(after.score ?? 0).toBeLessThanOrEqual(before.score ?? 0);
      expect(after.passed && !before.passed).toBe(false);
    },
  );
  fc.assert(property, seeded);
});

test("the order of ballots never matters", () => {
  const shuffled = anyItem.chain((one) =>
    fc.tuple(fc.constant(one), fc.shuffledSubarray(one.votes, { minLength: one.votes.length })),
  );
  fc.assert(
    fc.property(shuffled, ([one, votes]) => {
      expect(outcome([{ ...one, votes }])).toEqual(outcome([one]));
    }),
    seeded,
  );
});
