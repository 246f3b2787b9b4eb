import { type Call, type Reply, say } from "../support/model";

/** The data of a speaker's brief: its `form`, and for a seat `you`. */
export const briefOf = ({ request }: Call) => JSON.parse(/^\{"form".*$/m.exec(request)![0]);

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
