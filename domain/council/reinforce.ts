/** The moves of a further round on the items that fall short. */
import { needsRuling } from "./debate";
import { hearHost } from "./hearing";
import {
  getItem,
  listOpenObjections,
  type Meeting,
  type MeetingWithJournal,
  type Outcome,
  verdictOf,
} from "./meeting";
import type { Item } from "./schema";
import type { Verdict } from "./score";

/** A ruling may come at any moment, so what is taken up before the meeting has waited for it must not depend on it. */
function supposing(meeting: Meeting, ruling: Item["ruling"]): Verdict {
  const items = meeting.items.map((item) => (item.isReferred ? { ...item, ruling } : item));
  return verdictOf({ ...meeting, items });
}

const standingOf = (meeting: Meeting): string =>
  JSON.stringify([
    supposing(meeting, "approved").items.map(({ score, passed, reasons }) => [score, passed, reasons]),
    meeting.items.map(({ kind, rounds }) => [kind, rounds.at(-1)?.proposal]),
  ]);

/** Gives their numbers. */
export function findShortItems(meeting: Meeting): Outcome<number[]> {
  meeting.phase = "confidence";
  meeting.standing = standingOf(meeting);
  const verdict = supposing(meeting, "approved");
  const { threshold } = verdict;
  const isMeanShort = [verdict, supposing(meeting, "rejected")].every(
    ({ score }) => (score ?? 0) < threshold,
  );
  const facts = meeting.items.flatMap((item, index) => {
    const result = verdict.items[index];
    if (!result || needsRuling(meeting, item)) return [];
    item.shortfall = [...result.reasons];
    if (isMeanShort && result.score < threshold)
      item.shortfall.push(`the meeting needs a score of ${threshold}`);
    return item.shortfall.length > 0 ? item.number : [];
  });
  return { facts };
}

export function amend(meeting: MeetingWithJournal, number: number, round: number): Outcome<void> {
  const item = getItem(meeting, number);
  const { title, shortfall, rounds } = item;
  const { proposal, votes } = rounds.at(-1) ?? {};
  const data = { item: { title, proposal }, votes, openObjections: listOpenObjections(item), shortfall };
  return hearHost(
    meeting,
    { topic: `amendment ${round} of item ${number}`, form: "amendment", about: `amend item ${number}`, data },
    ({ reply }) => void (item.motion = reply),
  );
}

/** Since the short items were last found. */
export const checkForChange = (meeting: Meeting): Outcome<boolean> => ({
  facts: standingOf(meeting) !== meeting.standing,
});
