/** A meeting as far as it has come, and what follows from that. */
import type { Floor, Motion, Speaker, Speech } from "./floor";
import type { Form } from "./forms";
import type { BallotFile } from "./rules";
import type { Charter, Council, Direction, Item, Seat } from "./schema";
import { scoreMeeting, type Verdict } from "./score";

export interface Meeting {
  charter: Charter;
  floor: Floor;
  models: [string, ...string[]];
  phase: Council["phase"];
  direction: Direction | null;
  seats: (Seat & Speaker)[];
  items: Item[];
  /** Items whose ruling has been asked for, but not yet waited for. */
  referred: Set<Item>;
  deliverable?: string;
}

type HostMotion<Name extends Form> = Omit<Motion<Name, Speaker>, "data"> & { data: object };

/** The host gets a substitute anew each time, as no meeting can go on without one. */
export function tryHost<Name extends Form>(
  { floor, models, direction }: Meeting,
  motion: HostMotion<Name>,
): Speech<Name, Speaker> | undefined {
  const host: Speaker = { key: "host", role: "Host", model: models[0], status: "seated" };
  return floor.hear([host], { ...motion, data: () => ({ direction, ...motion.data }) })[0];
}

export function askHost<Name extends Form>(
  meeting: Meeting,
  motion: Omit<HostMotion<Name>, "isOptional">,
): Speech<Name, Speaker>["reply"] {
  const speech = tryHost(meeting, motion);
  if (!speech) throw new Error("The floor pauses when the host can't speak.");
  return speech.reply;
}

export function toBallotFile({ charter, direction, seats, items }: Meeting): BallotFile {
  return {
    stakes: direction?.stakes ?? charter.stakes ?? "execution",
    seats: Math.max(seats.length, 3),
    items: items.map(({ title, kind, rounds, objections, ruling }) => ({
      title,
      kind,
      votes: rounds.findLast(({ votes }) => votes.length > 0)?.votes ?? [],
      objections: objections.map(({ resolution, ...objection }) => ({
        ...objection,
        resolved: resolution !== null,
      })),
      ruling: ruling ?? undefined,
    })),
    rules: charter.rules,
  };
}

export const verdictOf = (meeting: Meeting): Verdict =>
  scoreMeeting(toBallotFile(meeting), meeting.charter.rules);
