/** A meeting as the REST API shows it, under way and at its end. */
import { type Ending, writeDocuments } from "./documents";
import { type Meeting, toBallotFile, verdictOf } from "./meeting";
import type { BallotFile } from "./rules";
import type { Council, Item } from "./schema";

export interface Snapshot {
  view: Omit<Council, "id">;
  ballots: BallotFile;
  documents: Record<string, string>;
}

const hasVoted = ({ rounds }: Item): boolean => rounds.some(({ votes }) => votes.length > 0);

export function toSnapshot(meeting: Meeting): Snapshot {
  const { items, passed: _, ...verdict } = verdictOf(meeting);
  const isScored = meeting.items.length > 0 && meeting.items.every(hasVoted);
  const ballots = toBallotFile(meeting);
  const view = {
    ...verdict,
    ...(isScored ? {} : { score: null, reasons: [] }),
    phase: meeting.phase,
    outcome: null,
    stakes: ballots.stakes,
    direction: meeting.direction,
    seats: meeting.seats.map((seat) => ({ ...seat, key: undefined })),
    items: meeting.items.map((item, index) => {
      const { title, kind, rounds, objections, ruling, rulingNote } = item;
      return { title, kind, rounds, objections, ruling, rulingNote, ...(hasVoted(item) && items[index]) };
    }),
    documents: [],
  };
  return { view, ballots, documents: {} };
}

/** `output` is the task's answer. */
export function toFinalSnapshot(meeting: Meeting, ending: Ending): Snapshot & { output: string } {
  const { stoppedBy, isUnanswered } = ending;
  const { passed, score, reasons } = verdictOf(meeting);
  const { view: underWay, ballots } = toSnapshot(meeting);
  const view: Snapshot["view"] = {
    ...underWay,
    phase: "done",
    outcome: passed && !stoppedBy ? "passed" : "no_consensus",
    score,
    reasons: [
      ...(stoppedBy ? [`the ${stoppedBy} limit stopped the meeting`] : []),
      ...(isUnanswered ? ["the user did not answer in time"] : []),
      ...reasons,
    ],
  };
  const {
    charter: { topic, rules },
    deliverable,
  } = meeting;
  const { documents, output } = writeDocuments(view, { ...ending, topic, rules, deliverable });
  return { view: { ...view, documents: Object.keys(documents) }, ballots, documents, output };
}
