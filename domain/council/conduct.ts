/** The script of a whole meeting. It is pure: the same minutes always give the same meeting and the same needs. */
import type { Brake } from "../limits";
import type { Failure } from "../workflow";
import { holdRound, seekRuling } from "./debate";
import { writeDocuments } from "./documents";
import { Floor, type Minutes, type Need, Pause } from "./floor";
import { askHost, type Meeting, toBallotFile, tryHost, verdictOf } from "./meeting";
import { settleDirection, settlePanel } from "./opening";
import type { BallotFile } from "./rules";
import type { Charter, Council, Item } from "./schema";

const MAX_REINFORCEMENTS = 2;

export interface Snapshot {
  view: Omit<Council, "id">;
  ballots: BallotFile;
  documents: Record<string, string>;
}

export interface Reading extends Snapshot {
  next:
    | { kind: "wait"; needs: Need[] }
    | { kind: "fail"; failure: Failure }
    | { kind: "end"; output: string; stoppedBy?: Brake };
}

function holdMeeting(meeting: Meeting): void {
  if (!settleDirection(meeting)) return;
  meeting.phase = "panel";
  if (!settlePanel(meeting)) return;

  meeting.phase = "debate";
  const agenda = askHost(meeting, {
    topic: "agenda",
    form: "agenda",
    about: "draw up the agenda",
    data: { request: meeting.charter.topic },
  }).items;
  meeting.items = agenda.map(({ title }) => ({
    title,
    kind: "general",
    rounds: [],
    objections: [],
    ruling: null,
  }));
  takeUp(meeting, meeting.items, (_item, index) => agenda[index] ?? { proposal: "", rationale: "" });

  meeting.phase = "confidence";
  for (let round = 1; round <= MAX_REINFORCEMENTS && reinforce(meeting, round); round++);

  meeting.phase = "documents";
  const { items } = verdictOf(meeting);
  const decided = meeting.items.map(({ title, rounds, objections, ruling, rulingNote }, index) => ({
    title,
    proposal: rounds.at(-1)?.proposal,
    passed: items[index]?.passed,
    ruling,
    rulingNote,
    openObjections: objections.filter(({ resolution }) => resolution === null).map(({ text }) => text),
  }));
  const data = { request: meeting.charter.topic, items: decided };
  meeting.deliverable = tryHost(meeting, {
    topic: "deliverable",
    form: "deliverable",
    about: "write the deliverable",
    data,
  })?.reply.markdown;
}

/** An item that waits for the user holds up no other, only the scoring. */
function takeUp(
  meeting: Meeting,
  items: Item[],
  motionFor: (item: Item, index: number) => { proposal: string; rationale: string },
): void {
  const waiting = items.map((item, index) => {
    holdRound(meeting, item, motionFor(item, index));
    return seekRuling(meeting, item);
  });
  if (waiting.includes(true)) throw new Pause("needs");
}

/** Returns false if there is no point in another round. */
function reinforce(meeting: Meeting, round: number): boolean {
  const before = verdictOf(meeting);
  if (before.passed) return false;
  const open = meeting.items.flatMap((item, index) => {
    const result = before.items[index];
    return result && !item.ruling && item.kind !== "direction" ? [{ item, ...result }] : [];
  });
  const isMeanShort = (before.score ?? 0) < before.threshold;
  const short = open.filter(
    ({ reasons, score }) => reasons.length > 0 || (isMeanShort && score < before.threshold),
  );
  const state = (): string =>
    JSON.stringify([verdictOf(meeting).items, meeting.items.map(({ rounds }) => rounds.at(-1)?.proposal)]);
  const stateBefore = state();

  takeUp(
    meeting,
    short.map(({ item }) => item),
    (item, index) => {
      const number = meeting.items.indexOf(item) + 1;
      const { proposal, votes } = item.rounds.at(-1) ?? {};
      const openObjections = item.objections.filter(({ resolution }) => resolution === null);
      const data = {
        item: { title: item.title, proposal },
        votes,
        openObjections,
        shortfall: short[index]?.reasons,
      };
      return askHost(meeting, {
        topic: `amendment ${round} of item ${number}`,
        form: "amendment",
        about: `amend item ${number}`,
        data,
      });
    },
  );
  return state() !== stateBefore;
}

export function conduct(charter: Charter, minutes: Minutes): Reading {
  const floor = new Floor(minutes);
  const meeting: Meeting = {
    charter,
    floor,
    models: minutes.models,
    phase: "direction",
    direction: null,
    seats: [],
    items: [],
  };
  try {
    holdMeeting(meeting);
    return close(meeting);
  } catch (error) {
    if (!(error instanceof Pause)) throw error;
    const { why } = error;
    if (why !== "needs" && "brake" in why) return close(meeting, why.brake);
    const next: Reading["next"] =
      why === "needs" ? { kind: "wait", needs: floor.needs } : { kind: "fail", failure: why.failure };
    return { view: toView(meeting), ballots: toBallotFile(meeting), documents: {}, next };
  }
}

function toView(meeting: Meeting): Snapshot["view"] {
  const { items, passed: _, ...verdict } = verdictOf(meeting);
  const hasVoted = ({ rounds }: Item): boolean => rounds.some(({ votes }) => votes.length > 0);
  const isScored = meeting.items.length > 0 && meeting.items.every(hasVoted);
  return {
    ...verdict,
    ...(isScored ? {} : { score: null, reasons: [] }),
    phase: meeting.phase,
    outcome: null,
    stakes: toBallotFile(meeting).stakes,
    direction: meeting.direction,
    seats: meeting.seats.map((seat) => ({ ...seat, key: undefined })),
    items: meeting.items.map((item, index) => ({ ...item, ...(hasVoted(item) && items[index]) })),
    documents: [],
  };
}

function close(meeting: Meeting, stoppedBy?: Brake): Reading {
  const { passed, score, reasons } = verdictOf(meeting);
  const view: Snapshot["view"] = {
    ...toView(meeting),
    phase: "done",
    outcome: passed && !stoppedBy ? "passed" : "no_consensus",
    score,
    reasons: stoppedBy ? [`the ${stoppedBy} limit stopped the meeting`, ...reasons] : reasons,
  };
  const { documents, output } = writeDocuments(view, {
    topic: meeting.charter.topic,
    deliverable: meeting.deliverable,
    stoppedBy,
  });
  return {
    view: { ...view, documents: Object.keys(documents) },
    ballots: toBallotFile(meeting),
    documents,
    next: { kind: "end", output, stoppedBy },
  };
}
