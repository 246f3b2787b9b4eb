/** The first two phases, which the user approves: direction and panel. */
import type { Given } from "./floor";
import type { ReplyTo } from "./forms";
import { askHost, type Meeting } from "./meeting";
import type { Direction, SeatRequest } from "./schema";

const MAX_QUESTIONS = 3;
const REJECTED = "I do not approve this. Propose something else, or ask me what should change.";

/** Anything but a plain yes goes back to the host. */
const isApproval = (given: NonNullable<Given>): boolean =>
  given.approved === true && given.text === undefined;

/** An edit with no words needs no host: it is shown again as it is. */
const isEditAlone = (given: NonNullable<Given>): boolean =>
  given.text === undefined && (given.direction ?? given.seats) !== undefined;

/** False if the user never answered. */
export function settleDirection(meeting: Meeting): boolean {
  const { charter, floor } = meeting;
  const dialogue: { from: "host" | "user"; text: string }[] = [];
  // What the user has fixed holds until they correct the direction in words.
  let fixed: Partial<Direction> = {
    ...(charter.stakes && { stakes: charter.stakes }),
    ...(charter.deliverable && { deliverable: charter.deliverable }),
  };
  const propose = (topic: string, mayAsk: boolean): ReplyTo<"direction"> =>
    askHost(meeting, {
      topic,
      form: "direction",
      about: "settle the direction",
      data: { request: charter.topic, fixed, mayAsk, dialogue },
    });

  let edited: Direction | undefined;
  for (let turn = 1, questions = 0; ; turn++) {
    const topic = `direction ${turn}`;
    const mayAsk = !charter.autoApprove && questions < MAX_QUESTIONS;
    const { question, ...proposed } = edited ? { ...edited, question: null } : propose(topic, mayAsk);
    const direction = (meeting.direction = { ...proposed, ...fixed });
    if (charter.autoApprove) return true;

    if (mayAsk && question?.trim()) {
      questions++;
      const text = floor.await({ kind: "question", topic, prompt: question })?.text;
      if (text === undefined) return false;
      dialogue.push({ from: "host", text: question }, { from: "user", text });
      continue;
    }
    const prompt = `Approve this direction?\n\nTopic: ${direction.topic}\nScope: ${direction.scope}\nDeliverable: ${direction.deliverable}\nStakes: ${direction.stakes}`;
    const given = floor.await({
      kind: "approval",
      topic,
      prompt,
      details: { about: "direction", direction },
    });
    if (!given) return false;
    meeting.direction = { ...direction, ...given.direction };
    fixed = { ...(given.text === undefined && fixed), ...given.direction };
    if (isEditAlone(given) && meeting.direction.deliverable !== direction.deliverable)
      meeting.direction.isSoftware = propose(`${topic}, kind of document`, false).isSoftware;
    if (isApproval(given)) return true;
    edited = isEditAlone(given) ? meeting.direction : undefined;
    if (!edited) dialogue.push({ from: "user", text: given.text ?? REJECTED });
  }
}

function seatAll(meeting: Meeting, requests: SeatRequest[]): void {
  const { models } = meeting;
  const opposition = requests.findIndex((seat) => seat.opposition);
  // Ballots and objections name their seat by its role.
  const roles = new Set<string>();
  meeting.seats = requests.map(({ role: wanted, brief = "", model, weight = 1 }, index) => {
    let role = wanted;
    for (let count = 2; roles.has(role); count++) role = `${wanted.slice(0, 95)} (${count})`;
    roles.add(role);
    return {
      key: `seat ${index + 1}`,
      role,
      brief,
      model: model ?? models[index % models.length] ?? models[0],
      opposition: index === (opposition < 0 ? requests.length - 1 : opposition),
      weight,
      status: "seated",
    };
  });
}

function proposePanel(
  meeting: Meeting,
  topic: string,
  count: number | undefined,
  corrections: string[],
): SeatRequest[] {
  const { seats } = askHost(meeting, {
    topic,
    form: "panel",
    about: "propose the panel",
    data: { seats: count, current: meeting.seats, corrections },
  });
  const others = seats.filter(({ opposition }) => !opposition).slice(0, (count ?? seats.length) - 1);
  while (others.length < (count ?? 0) - 1) others.push({ role: "Generalist", brief: "", opposition: false });
  return [...others, ...seats.filter(({ opposition }) => opposition)];
}

/** False if the user never answered. */
export function settlePanel(meeting: Meeting): boolean {
  const { charter, floor } = meeting;
  const corrections: string[] = [];
  let count = typeof charter.seats === "number" ? charter.seats : undefined;
  let own = Array.isArray(charter.seats) ? charter.seats : [];
  for (let turn = 1, isOwn = own.length > 0; ; turn++) {
    const topic = `panel ${turn}`;
    // The host chooses no models or weights, so a role that it keeps has the user's.
    const withOwn = (seat: SeatRequest): SeatRequest => {
      const { model, weight } = own.find(({ role }) => role === seat.role) ?? {};
      return { ...seat, model, weight };
    };
    seatAll(meeting, isOwn ? own : proposePanel(meeting, topic, count, corrections).map(withOwn));
    if (charter.autoApprove) return true;

    const seats = meeting.seats.map(({ key: _key, status: _status, ...seat }) => seat);
    const list = seats.map(
      ({ role, model, opposition }, index) =>
        `${index + 1}. ${role}${opposition ? " (opposition)" : ""}: ${model}`,
    );
    const prompt = `Confirm this panel?\n\n${list.join("\n")}`;
    const given = floor.await({ kind: "approval", topic, prompt, details: { about: "panel", seats } });
    if (!given) return false;
    if (given.seats) seatAll(meeting, (own = given.seats));
    if (isApproval(given)) return true;
    if (given.text ?? given.seats) count = undefined;
    isOwn = isEditAlone(given);
    if (!isOwn) corrections.push(given.text ?? REJECTED);
  }
}
