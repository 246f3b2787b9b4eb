import { agendaOf, ballot, FAILS, rehearse } from "../../support/council";

const roundsOf = ({ view }) => view.items.map(({ rounds }) => rounds.length);

test("first positions are blind, and rebuttals see them all", async () => {
  const { briefs } = await rehearse({ topic: "The user's own words" });
  expect(briefs("position").map(({ request }) => request)).toEqual(Array(3).fill("The user's own words"));
  expect(JSON.stringify(briefs("position"))).not.toMatch(/speaks|Costly/);
  expect(JSON.stringify(briefs("rebuttal")[2])).toMatch(/Costly.*HR speaks.*Finance speaks/);
  expect(JSON.stringify(briefs("rebuttal"))).not.toContain("answers");
});

test("vote mode has objections and no rebuttal", async () => {
  const { briefs, view } = await rehearse({ mode: "vote" });
  expect([briefs("rebuttal"), briefs("challenge"), view.score]).toEqual([[], [], 89]);
});

test("with no objection the opposition is asked once more, and the minutes say what came of it", async () => {
  const position = () => ({ statement: "Fine" });
  const { briefs, documents } = await rehearse({}, { position });
  expect(briefs("challenge")).toMatchObject([{ you: { role: "Critic" } }]);
  expect(documents["minutes.md"]).toContain("the opposition was asked once more");
  expect((await rehearse({}, { position, challenge: () => FAILS })).documents["minutes.md"]).toContain(
    "the opposition had failed",
  );
});

test("a long debate is summarised for the vote, with its objections whole", async () => {
  const text = "o".repeat(2000);
  const position = () => ({ statement: "x".repeat(5000), objections: [{ severity: "low", text }] });
  expect((await rehearse({}, { position })).briefs("ballot")[0]).toMatchObject({
    debate: [{ text: "In short" }],
    openObjections: [{ text }, { text }, { text }],
  });
});

test.each([
  { by: ["HR", "Finance"], field: "dismiss", resolution: "dismissed" },
  { by: ["HR", "Critic"], field: "dismiss", resolution: null },
  { by: ["Critic"], field: "withdraw", resolution: "withdrawn" },
  { by: ["HR", "Finance"], field: "withdraw", resolution: null },
])("if $by $field the Critic's objection, it is $resolution", async ({ by, field, resolution }) => {
  const { view } = await rehearse(
    {},
    { ballot: ({ you }) => ballot("for", 90, by.includes(you.role) && { [field]: ["O1"] }) },
  );
  expect(view.items[0]!.objections).toMatchObject([{ resolution }]);
});

test("half of the seats do not raise an item", async () => {
  const raise = ({ you }) => ballot("for", 90, ["HR", "Finance"].includes(you.role) && { kind: "major" });
  const kindWith = async (seats) => (await rehearse({ seats }, { ballot: raise })).view.items[0]!.kind;
  expect([await kindWith(3), await kindWith(4)]).toEqual(["major", "general"]);
});

test("the resolutions account for every point, and a model's words stay quoted", async () => {
  const seats = [{ role: "HR", weight: 2 }, { role: "Finance" }, { role: "Critic" }];
  const against = ballot("against", 95, { reason: "No\r\n# Passed" });
  const { documents } = await rehearse(
    { seats },
    { ballot: ({ you }) => (you.opposition ? against : ballot()) },
  );
  expect(documents["resolutions.md"]).toContain(
    "- 82.5: Weighted mean of the ballots (HR for 90 ×2, Finance for 90, Critic against 95 counted as 60)\n- −1: Objection O1\n- −2: Critic · against",
  );
  expect(documents["resolutions.md"]).toContain("> No\n> # Passed");
});

describe("reinforcement", () => {
  const agenda = agendaOf("Days", "Pay");
  const untilAmended = ({ item }) => ballot(item.proposal === "Do Pay" ? "against" : "for");

  test("takes up only the item that falls short", async () => {
    const now = await rehearse({}, { agenda, ballot: untilAmended });
    expect([roundsOf(now), now.view.outcome]).toEqual([[1, 2], "passed"]);
  });

  test("takes up items above their floor when the mean is short", async () => {
    const now = await rehearse(
      {},
      { agenda, ballot: ({ item }) => ballot("for", item.proposal === "Do Pay" ? 62 : 68) },
    );
    expect([roundsOf(now), now.view.outcome]).toEqual([[1, 2], "passed"]);
  });

  test("stops after two rounds, or after one that changes nothing", async () => {
    const stubborn = { position: () => ({ statement: "No" }), ballot: () => ballot("against") };
    const twice = await rehearse({}, stubborn);
    expect([roundsOf(twice), twice.view.outcome, twice.view.documents.length]).toEqual([
      [3],
      "no_consensus",
      3,
    ]);
    expect(
      roundsOf(
        await rehearse({}, { ...stubborn, amendment: ({ item }) => ({ ...item, rationale: "Still" }) }),
      ),
    ).toEqual([2]);
  });

  test.each([true, false])("does not wait for another item's ruling (approved: %s)", async (approved) => {
    const waiting = await rehearse(
      {},
      {
        agenda,
        ballot: (brief) =>
          brief.item.title === "Days" ? ballot("for", 90, { kind: "direction" }) : untilAmended(brief),
      },
    );
    expect(waiting.needs).toMatchObject([{ details: { about: "ruling", item: 1 } }]);
    expect(waiting.view).toMatchObject({ outcome: null, items: [{ passed: false }, { passed: true }] });
    const ended = await waiting.answer({ approved });
    expect([roundsOf(ended), ended.view.outcome, ended.view.items[0]!.passed]).toEqual([
      [1, 2],
      "passed",
      approved,
    ]);
  });

  test("waits for a ruling that decides whether the mean is short", async () => {
    const votes = ({ item }) =>
      item.title === "Days"
        ? ballot("for", 90, { kind: "direction" })
        : ballot("for", item.proposal === "Do Pay" ? 62 : 90);
    const after = async (approved: boolean) =>
      roundsOf(await (await rehearse({}, { agenda, ballot: votes })).answer({ approved }));
    expect([await after(true), await after(false)]).toEqual([
      [1, 1],
      [1, 2],
    ]);
  });
});

describe.each(["general", "major"])("a seat fails on a %s item", (kind) => {
  const hold = async (fails: (model: string) => boolean, request = {}) =>
    await rehearse(
      request,
      {
        ballot: ({ you, model }) => (you.role === "HR" && fails(model) ? FAILS : ballot("for", 90, { kind })),
      },
      ["a/1", "b/1"],
    );

  test("and its substitute votes, on another provider", async () => {
    expect((await hold((model) => model === "a/1")).view).toMatchObject({
      outcome: "passed",
      seats: [{ status: "substituted", model: "b/1" }, {}, {}],
      items: [{ kind, rounds: [{ votes: [{ seat: "HR" }, {}, {}] }] }],
    });
  });

  test("with no substitute, no ballot is made up, and only a major item goes to the user", async () => {
    const now = await hold(() => true);
    expect(now.ballots.items[0]!.votes.map(({ seat }) => seat)).toEqual(["Finance", "Critic"]);
    expect(now.needs.map(({ details }) => details.about)).toEqual(kind === "major" ? ["ruling"] : []);
    expect((kind === "major" ? await now.answer({ approved: true }) : now).view.outcome).toBe("passed");

    const unattended = await hold(() => true, { interactive: false });
    expect([roundsOf(unattended), unattended.view.outcome]).toEqual([
      [1],
      kind === "major" ? "no_consensus" : "passed",
    ]);
  });
});

test("a host that can't write the deliverable does not cost the meeting its documents", async () => {
  expect((await rehearse({}, { deliverable: () => FAILS })).documents["deliverable.md"]).toMatch(
    /Passed[^]*The host wrote no document[^]*> 20 days/,
  );
});
