/** Further rounds on the items that fall short. */
import { holdRound } from "./debate";
import { askHost, type Meeting, verdictOf } from "./meeting";
import { awaitRulings, isForUser, seekRuling } from "./rulings";
import type { Item } from "./schema";
import type { Verdict } from "./score";

const MAX_REINFORCEMENTS = 2;

/** A ruling may come at any moment, so what is taken up before the meeting has waited for it must not depend on it. */
function supposing(meeting: Meeting, ruling: Item["ruling"]): Verdict {
  const items = meeting.items.map((item) => (meeting.referred.has(item) ? { ...item, ruling } : item));
  return verdictOf({ ...meeting, items });
}

function findShortItems(meeting: Meeting): { item: Item; shortfall: string[] }[] {
  const verdict = supposing(meeting, "approved");
  const { threshold } = verdict;
  const isMeanShort = [verdict, supposing(meeting, "rejected")].every(
    ({ score }) => (score ?? 0) < threshold,
  );
  return meeting.items.flatMap((item, index) => {
    const result = verdict.items[index];
    if (!result || isForUser(meeting, item)) return [];
    const shortfall = [...result.reasons];
    if (isMeanShort && result.score < threshold) shortfall.push(`the meeting needs a score of ${threshold}`);
    return shortfall.length > 0 ? [{ item, shortfall }] : [];
  });
}

function amend(meeting: Meeting, item: Item, shortfall: string[], round: number): void {
  const number = meeting.items.indexOf(item) + 1;
  const { proposal, votes } = item.rounds.at(-1) ?? {};
  const openObjections = item.objections.filter(({ resolution }) => resolution === null);
  const motion = askHost(meeting, {
    topic: `amendment ${round} of item ${number}`,
    form: "amendment",
    about: `amend item ${number}`,
    data: { item: { title: item.title, proposal }, votes, openObjections, shortfall },
  });
  holdRound(meeting, item, motion);
  seekRuling(meeting, item);
}

export function reinforce(meeting: Meeting): void {
  const state = (): string =>
    JSON.stringify([
      supposing(meeting, "approved").items.map(({ score, passed, reasons }) => [score, passed, reasons]),
      meeting.items.map(({ kind, rounds }) => [kind, rounds.at(-1)?.proposal]),
    ]);
  for (let round = 1; round <= MAX_REINFORCEMENTS; round++) {
    if (findShortItems(meeting).length === 0) awaitRulings(meeting);
    const before = state();
    for (const { item, shortfall } of findShortItems(meeting)) amend(meeting, item, shortfall, round);
    if (state() === before) break;
  }
  awaitRulings(meeting);
}
