/**
 * A meeting is a script over its journal. The script asks the floor for what it needs next; what the journal
 * already has comes back at once, and the rest is noted as a need and pauses the script.
 */
import { parseStructured } from "../agent/structured";
import type { Brake } from "../brakes/limits";
import type { Answer } from "../contracts/tasks";
import type { Failure } from "../contracts/workflow";
import type { JsonObject } from "../models/model";
import { preview } from "../text";
import { type Form, FORMS, type ReplyTo, writeBrief } from "./forms";
import type { Seat } from "./schema";

/** One agent's try at one speech. */
export interface Try {
  topic: string;
  speaker: string;
  agentId: string;
  run: number;
  /** Null while it is at work. */
  result: { text: string } | { failure: Failure } | { brake: Brake } | null;
}

/** Null if nobody answered in time. */
export type Given = Omit<Answer, "requestId"> | null;

export interface Minutes {
  run: number;
  /** The host's first, then one of each other provider. */
  models: [string, ...string[]];
  tries: Try[];
  answers: Map<string, Given>;
}

export type Need =
  | { kind: "speech"; topic: string; speaker: string; form: Form; model: string; brief: string }
  | { kind: "question" | "approval"; topic: string; prompt: string; details?: JsonObject };

/** Ends one reading of the script. */
export class Pause extends Error {
  constructor(readonly why: "needs" | { brake: Brake } | { failure: Failure }) {
    super("The meeting can't go on yet.");
  }
}

export interface Speaker extends Pick<Seat, "role" | "model" | "status"> {
  key: string;
}

export interface Speech<Name extends Form, Who> {
  speaker: Who;
  agentId: string;
  reply: ReplyTo<Name>;
}

export interface Motion<Name extends Form, Who> {
  /** Names this moment of the meeting, the same in every reading. */
  topic: string;
  form: Name;
  about: string;
  data: (speaker: Who) => object;
  /** The meeting goes on even if nobody could speak. */
  isOptional?: boolean;
}

export class Floor {
  readonly needs: Need[] = [];

  constructor(private readonly minutes: Minutes) {}

  /** All speak at once. One whose agent fails gets a substitute, and is out if that fails too. */
  hear<Name extends Form, Who extends Speaker>(
    speakers: Who[],
    motion: Motion<Name, Who>,
    onHeard?: (speech: Speech<Name, Who>) => void,
  ): Speech<Name, Who>[] {
    const tries = this.triesThatCount(motion);
    const heard = speakers.map((speaker) => this.hearOne(speaker, motion, tries));
    const speeches = heard.filter((result) => typeof result === "object");
    if (onHeard) speeches.forEach(onHeard);

    for (const { result } of tries) if (result && "brake" in result) throw new Pause(result);
    if (heard.includes("pending")) throw new Pause("needs");
    const last = tries.at(-1)?.result;
    if (speeches.length === 0 && !motion.isOptional && last && "failure" in last) throw new Pause(last);
    return speeches;
  }

  /** Undefined until the user has answered. It does not pause, so other items can go on. */
  request(need: Exclude<Need, { kind: "speech" }>): Given | undefined {
    if (!this.minutes.answers.has(need.topic)) this.needs.push(need);
    return this.minutes.answers.get(need.topic);
  }

  await(need: Exclude<Need, { kind: "speech" }>): Given {
    const given = this.request(need);
    if (given === undefined) throw new Pause("needs");
    return given;
  }

  /** If nobody could speak, the task failed. Its replay must ask again, so those failures are set aside. */
  private triesThatCount({ topic, isOptional }: Pick<Motion<Form, never>, "topic" | "isOptional">): Try[] {
    const tries = this.minutes.tries.filter((each) => each.topic === topic);
    const firstSuccess = Math.min(
      ...tries.filter(({ result }) => result && "text" in result).map(({ run }) => run),
    );
    return tries.filter(
      ({ run, result }) =>
        isOptional || !result || !("failure" in result) || run >= Math.min(firstSuccess, this.minutes.run),
    );
  }

  private hearOne<Name extends Form, Who extends Speaker>(
    speaker: Who,
    motion: Motion<Name, Who>,
    tries: Try[],
  ): Speech<Name, Who> | "pending" | "out" {
    for (const { agentId, result } of tries.filter((each) => each.speaker === speaker.key)) {
      if (result === null || "brake" in result) return "pending";
      const parsed = "text" in result ? parseStructured(result.text, FORMS[motion.form].reply) : undefined;
      if (parsed && parsed.problem === undefined)
        return { speaker, agentId, reply: parsed.value as ReplyTo<Name> };
      this.replace(speaker);
    }
    if (speaker.status === "failed") return "out";
    const { topic, form, about } = motion;
    const brief = writeBrief(form, `${preview(speaker.role)}: ${about}`, motion.data(speaker));
    this.needs.push({ kind: "speech", topic, speaker: speaker.key, form, model: speaker.model, brief });
    return "pending";
  }

  private replace(speaker: Speaker): void {
    const { models } = this.minutes;
    if (speaker.status === "seated")
      speaker.model = models.find((model) => model !== speaker.model) ?? speaker.model;
    speaker.status = speaker.status === "seated" ? "substituted" : "failed";
  }
}
