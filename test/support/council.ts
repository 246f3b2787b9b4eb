import { conduct } from "../../domain/council/conduct";
import type { Minutes } from "../../domain/council/floor";
import { newCouncil } from "../../domain/council/schema";
import { councilSettings, toCharter } from "../../domain/council/settings";
import { type Call, type Reply, say } from "./model";

/** The data of a speaker's brief: its `form`, and for a seat `you`. */
export const briefOf = ({ request }: Pick<Call, "request">) => JSON.parse(/^\{"form".*$/m.exec(request)![0]);

const role = (name: string, opposition = false) => ({ role: name, brief: "", opposition });

const AGREEABLE = {
  direction: () => ({
    topic: "Leave",
    scope: "All staff",
    deliverable: "policy",
    isSoftware: false,
    stakes: "exploration",
    language: "en",
  }),
  panel: () => ({ seats: [role("HR"), role("Finance"), role("Critic", true)] }),
  agenda: () => ({ items: [{ title: "Days", proposal: "20 days", rationale: "Rest" }] }),
  position: ({ you }) => ({
    statement: `${you.role} speaks`,
    objections: you.opposition ? [{ severity: "low", text: "Costly" }] : [],
  }),
  challenge: () => ({ statement: "Nothing" }),
  rebuttal: ({ you }) => ({ statement: `${you.role} answers` }),
  summary: () => ({ statement: "In short" }),
  ballot: () => ({ vote: "for", selfScore: 90, reason: "Sound" }),
  amendment: ({ item }) => ({ proposal: `${item.proposal}, amended`, rationale: "Better" }),
  deliverable: () => ({ markdown: "# Leave policy" }),
};

/** A meeting that passes. `changes` answer a form instead, with its JSON or `{ raw }`; nothing means the usual. */
export function meeting(changes: Record<string, (brief: any, made: Call) => any> = {}) {
  return async (made: Call): Promise<Reply> => {
    const brief = briefOf(made);
    const reply = (await changes[brief.form]?.(brief, made)) ?? AGREEABLE[brief.form](brief);
    return reply.raw ?? say(JSON.stringify(reply));
  };
}

export const agendaOf =
  (...titles: string[]) =>
  () => ({
    items: titles.map((title) => ({ title, proposal: `Do ${title}`, rationale: "Why not" })),
  });
export const ballot = (vote = "for", selfScore = 90, more = {}) => ({
  vote,
  selfScore,
  reason: `I vote ${vote}`,
  ...more,
});
export const FAILS = { result: { failure: { code: "bad_key", message: "No" } } };

/** Plays the script with no services. `changes` are as for `meeting`, or give a try's `{ result }`. */
export function rehearse(
  request: object = {},
  changes: Record<string, (brief: any) => any> = {},
  models = ["a/1"],
) {
  const charter = toCharter(
    newCouncil.parse({ topic: "Leave", autoApprove: true, ...request }),
    councilSettings.parse({}),
  );
  const minutes = { run: 1, models, tries: [], answers: new Map() } as Minutes;
  const briefs: any[] = [];
  function play() {
    for (;;) {
      const reading = conduct(charter, minutes);
      const needs: any[] = reading.next.kind === "wait" ? reading.next.needs : [];
      const speeches = needs.filter(({ kind }) => kind === "speech");
      for (const { topic, speaker, model, brief: text } of speeches) {
        const brief = { ...briefOf({ request: text }), model };
        const reply = changes[brief.form]?.(brief) ?? AGREEABLE[brief.form](brief);
        const agentId = `agent ${briefs.push(brief)}`;
        minutes.tries.push({
          topic,
          speaker,
          agentId,
          run: 1,
          result: reply.result ?? { text: JSON.stringify(reply) },
        });
      }
      if (speeches.length > 0) continue;
      return {
        ...reading,
        needs,
        briefs: (form: string) => briefs.filter((brief) => brief.form === form),
        answer(given) {
          minutes.answers.set(needs[0].topic, given);
          return play();
        },
      };
    }
  }
  return play();
}
