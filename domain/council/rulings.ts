/** Items that go to the user. */
import { Pause } from "./floor";
import type { Meeting } from "./meeting";
import type { Item } from "./schema";

/** No further round can decide such an item. */
export function isForUser({ seats }: Meeting, { kind, rounds }: Item): boolean {
  return kind === "direction" || (kind === "major" && (rounds.at(-1)?.votes.length ?? 0) < seats.length);
}

/** Asks, and does not wait. */
export function seekRuling(meeting: Meeting, item: Item): void {
  const round = item.rounds.at(-1);
  if (!round || !isForUser(meeting, item) || !meeting.charter.interactive) return;
  const number = meeting.items.indexOf(item) + 1;
  const why =
    item.kind === "direction"
      ? "The council holds that this is yours to decide."
      : "This item needs every seat's vote, and a seat has failed.";
  const tally = round.votes.map(({ seat, vote }) => `${seat}: ${vote}`).join(", ");
  const given = meeting.floor.request({
    kind: "approval",
    topic: `ruling on item ${number}`,
    prompt: `Approve item ${number}, "${item.title}"? ${why}\n\n${round.proposal}\n\n${tally}`,
    details: { about: "ruling", item: number },
  });
  if (given)
    Object.assign(item, { ruling: given.approved ? "approved" : "rejected", rulingNote: given.text });
  meeting.referred.add(item);
}

export function awaitRulings({ floor, referred }: Meeting): void {
  if (floor.needs.length > 0) throw new Pause("needs");
  referred.clear();
}
