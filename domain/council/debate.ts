/** One round on one item: positions, rebuttals and the vote. */
import { clip } from "../text";
import type { Speech } from "./floor";
import type { ReplyTo } from "./forms";
import { type Meeting, tryHost } from "./meeting";
import type { ItemKind } from "./rules";
import type { Item, Round } from "./schema";

type Member = Meeting["seats"][number];

/** A longer debate is summarised for the vote. */
const MAX_DEBATE_CHARS = 12_000;
/** The host reads all of the user's words; every seat pays for them again on every item. */
const MAX_REQUEST_CHARS = 8000;

const openObjections = ({ objections }: Item): object[] =>
  objections
    .filter(({ resolution }) => resolution === null)
    .map(({ id, seat, severity, text }) => ({ id, seat, severity, text }));

function withdraw(item: Item, role: string, ids: string[]): void {
  for (const objection of item.objections)
    if (objection.seat === role && ids.includes(objection.id)) objection.resolution ??= "withdrawn";
}

export function holdRound(meeting: Meeting, item: Item, motion: ReplyTo<"amendment">): void {
  const { floor, seats, charter, direction } = meeting;
  const round: Round = { proposal: motion.proposal, rationale: motion.rationale, speeches: [], votes: [] };
  const place = `item ${meeting.items.indexOf(item) + 1}, round ${item.rounds.push(round)}`;
  const debate = (): { seat: string; text: string }[] =>
    round.speeches.map(({ seat, text }) => ({ seat, text }));

  /** What a seat is shown is fixed before anyone speaks, so no seat sees another's words of the same turn. */
  function shown(more: object): (member: Member) => object {
    const common = {
      direction,
      item: { title: item.title, proposal: round.proposal, rationale: round.rationale },
      openObjections: openObjections(item),
      ...more,
    };
    return ({ role, brief, opposition }) => ({ you: { role, brief, opposition }, ...common });
  }
  function speak(form: "position" | "challenge" | "rebuttal", speakers: Member[], more: object): void {
    const said = {
      topic: `${place}, ${form}`,
      form,
      about: `${form} on ${place}`,
      data: shown(more),
      isOptional: form === "challenge",
    };
    floor.hear(speakers, said, ({ speaker: { role }, agentId, reply }) => {
      round.speeches.push({ kind: form, seat: role, agentId, text: reply.statement });
      if ("withdraw" in reply) withdraw(item, role, reply.withdraw);
      for (const objection of reply.objections)
        item.objections.push({
          ...objection,
          id: `O${item.objections.length + 1}`,
          seat: role,
          agentId,
          resolution: null,
        });
    });
  }

  speak("position", seats, { request: clip(charter.topic, MAX_REQUEST_CHARS) });
  if (item.objections.length === 0)
    speak(
      "challenge",
      seats.filter(({ opposition }) => opposition),
      { debate: debate() },
    );
  if (charter.mode === "debate") speak("rebuttal", seats, { debate: debate() });

  let forTheVote = debate();
  if (JSON.stringify(forTheVote).length > MAX_DEBATE_CHARS) {
    const summary = tryHost(meeting, {
      topic: `${place}, summary`,
      form: "summary",
      about: `summarise ${place}`,
      data: { debate: forTheVote },
      isOptional: true,
    });
    if (summary)
      round.speeches.push({
        kind: "summary",
        seat: summary.speaker.role,
        agentId: summary.agentId,
        text: summary.reply.statement,
      });
    forTheVote = summary
      ? debate().slice(-1)
      : forTheVote.map(({ seat, text }) => ({
          seat,
          text: clip(text, Math.floor(MAX_DEBATE_CHARS / round.speeches.length)),
        }));
  }
  countBallots(
    item,
    round,
    seats.length,
    floor.hear(seats, {
      topic: `${place}, ballot`,
      form: "ballot",
      about: `vote on ${place}`,
      data: shown({ debate: forTheVote }),
    }),
  );
}

function countBallots(item: Item, round: Round, seats: number, ballots: Speech<"ballot", Member>[]): void {
  for (const { speaker, agentId, reply } of ballots) {
    round.votes.push({
      seat: speaker.role,
      agentId,
      vote: reply.vote,
      selfScore: reply.selfScore,
      weight: speaker.weight,
      text: reply.reason,
    });
    withdraw(item, speaker.role, reply.withdraw);
  }
  for (const objection of item.objections) {
    const dismissals = ballots.filter(
      ({ speaker, reply }) => speaker.role !== objection.seat && reply.dismiss.includes(objection.id),
    );
    if (dismissals.length > (seats - 1) / 2) objection.resolution ??= "dismissed";
  }
  // A later round never lowers an item, or a major one could be passed by a simple majority.
  const isRaisedTo = (...kinds: ItemKind[]): boolean =>
    ballots.filter(({ reply }) => kinds.includes(reply.kind)).length > seats / 2;
  if (isRaisedTo("direction")) item.kind = "direction";
  else if (isRaisedTo("major", "direction") && item.kind === "general") item.kind = "major";
}
