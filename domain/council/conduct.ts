/** The script of a whole meeting. It is pure: the same minutes always give the same meeting and the same needs. */
import type { Brake } from "../brakes/limits";
import type { Failure } from "../contracts/workflow";
import { holdRound } from "./debate";
import { type Ending, writeDocuments } from "./documents";
import { Floor, type Minutes, type Need, Pause } from "./floor";
import { askHost, type Meeting, toBallotFile, tryHost, verdictOf } from "./meeting";
import { settleDirection, settlePanel } from "./opening";
import { reinforce } from "./reinforce";
import type { BallotFile } from "./rules";
import { seekRuling } from "./rulings";
import type { Charter, Council, Item } from "./schema";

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

/** False if the user never approved its opening. */
function holdMeeting(meeting: Meeting): boolean {
  if (!settleDirection(meeting)) return false;
  meeting.phase = "panel";
  if (!settlePanel(meeting)) return false;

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
  for (const [index, item] of meeting.items.entries()) {
    holdRound(meeting, item, agenda[index] ?? { proposal: "", rationale: "" });
    seekRuling(meeting, item);
  }

  meeting.phase = "confidence";
  reinforce(meeting);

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
    isOptional: true,
  })?.reply.markdown;
  return true;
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
    referred: new Set(),
  };
  try {
    return close(meeting, { isUnanswered: !holdMeeting(meeting) });
  } catch (error) {
    if (!(error instanceof Pause)) throw error;
    const { why } = error;
    if (why !== "needs" && "brake" in why) return close(meeting, { stoppedBy: why.brake });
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

function close(meeting: Meeting, { stoppedBy, isUnanswered }: Ending): Reading {
  const { passed, score, reasons } = verdictOf(meeting);
  const view: Snapshot["view"] = {
    ...toView(meeting),
    phase: "done",
    outcome: passed && !stoppedBy ? "passed" : "no_consensus",
    score,
    reasons: [
      ...(stoppedBy ? [`the ${stoppedBy} limit stopped the meeting`] : []),
      ...(isUnanswered ? ["the user did not answer in time"] : []),
      ...reasons,
    ],
  };
  const { documents, output } = writeDocuments(view, {
    topic: meeting.charter.topic,
    rules: meeting.charter.rules,
    deliverable: meeting.deliverable,
    isUnanswered,
    stoppedBy,
  });
  return {
    view: { ...view, documents: Object.keys(documents) },
    ballots: toBallotFile(meeting),
    documents,
    next: { kind: "end", output, stoppedBy },
  };
}
