/** The first two phases, which the user approves: direction and panel. */
import type { Given } from "./floor";
import { askHost, type Meeting } from "./meeting";
import type { SeatRequest } from "./schema";

const MAX_QUESTIONS = 3;
const REJECTED = "I do not approve this. Propose something else, or ask me what should change.";

/** Anything but a plain yes goes back to the host. */
const isApproval = (given: NonNullable<Given>): boolean =>
  given.approved === true && given.text === undefined;

/** False if the user never answered. */
export function settleDirection(meeting: Meeting): boolean {
  const { charter, floor } = meeting;
  const dialogue: { from: "host" | "user"; text: string }[] = [];
  // What the request fixed holds until the user corrects the direction in words.
  let fixed: object = JSON.parse(
    JSON.stringify({ stakes: charter.stakes, deliverable: charter.deliverable }),
  ) as object;
  for (let turn = 1, questions = 0; ; turn++) {
    const topic = `direction ${turn}`;
    const mayAsk = !charter.autoApprove && questions < MAX_QUESTIONS;
    const { question, ...proposed } = askHost(meeting, {
      topic,
      form: "direction",
      about: "settle the direction",
      data: { request: charter.topic, fixed, mayAsk, dialogue },
    });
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
    if (isApproval(given)) return true;
    fixed = given.direction ?? {};
    dialogue.push({ from: "user", text: given.text ?? REJECTED });
  }
}

function seatAll(meeting: Meeting, requests: SeatRequest[]): void {
  const { models } = meeting;
  const opposition = requests.findIndex((seat) => seat.opposition);
  meeting.seats = requests.map(({ role, brief = "", model, weight = 1 }, index) => ({
    key: `seat ${index + 1}`,
    // Ballots and objections name their seat by its role.
    role: requests.findIndex((seat) => seat.role === role) < index ? `${role} (${index + 1})` : role,
    brief,
    model: model ?? models[index % models.length] ?? models[0],
    opposition: index === (opposition < 0 ? requests.length - 1 : opposition),
    weight,
    status: "seated",
  }));
}

/** False if the user never answered. */
export function settlePanel(meeting: Meeting): boolean {
  const { charter, floor } = meeting;
  const corrections: string[] = [];
  for (let turn = 1; ; turn++) {
    const topic = `panel ${turn}`;
    if (turn === 1 && Array.isArray(charter.seats)) seatAll(meeting, charter.seats);
    else {
      const count = turn === 1 && typeof charter.seats === "number" ? charter.seats : undefined;
      const { seats } = askHost(meeting, {
        topic,
        form: "panel",
        about: "propose the panel",
        data: { seats: count, current: meeting.seats, corrections },
      });
      const others = seats.filter(({ opposition }) => !opposition).slice(0, (count ?? seats.length) - 1);
      while (others.length < (count ?? 0) - 1)
        others.push({ role: "Generalist", brief: "", opposition: false });
      seatAll(meeting, [...others, ...seats.filter(({ opposition }) => opposition)]);
    }
    if (charter.autoApprove) return true;

    const seats = meeting.seats.map(({ role, brief, model, opposition, weight }) => ({
      role,
      brief,
      model,
      opposition,
      weight,
    }));
    const prompt = `Confirm this panel?\n\n${seats.map(({ role, model, opposition }) => `- ${role}${opposition ? " (opposition)" : ""}: ${model}`).join("\n")}`;
    const given = floor.await({ kind: "approval", topic, prompt, details: { about: "panel", seats } });
    if (!given) return false;
    if (given.seats) seatAll(meeting, given.seats);
    if (isApproval(given)) return true;
    corrections.push(given.text ?? REJECTED);
  }
}
