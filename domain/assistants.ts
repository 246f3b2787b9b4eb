export type Tier = "strong" | "cheap";

export const STYLES = {
  integrative:
    "Weigh the trade-offs between the options, then combine the best of them into one recommendation.",
  divergent: "Look at the question from three or more angles before you conclude, and name each angle.",
  convergent: "Narrow the problem down to its smallest reproduction, and answer with exact code.",
  structured: "Answer in tables, or in JSON whose schema you state first.",
  analytical: "Break the work into at most five subtasks, each with a check that shows when it is done.",
} as const;

export interface Assistant {
  key: string;
  description: string;
  style: keyof typeof STYLES;
  tier: Tier;
}

export const BUTLER: Assistant = {
  key: "butler",
  description: "Talks with the user, delegates, and gives the answer.",
  style: "integrative",
  tier: "strong",
};

export const BUILT_IN_ASSISTANTS: Assistant[] = [
  {
    key: "research",
    description: "Finds and compares facts and options.",
    style: "divergent",
    tier: "cheap",
  },
  { key: "code", description: "Writes, debugs and explains code.", style: "convergent", tier: "cheap" },
  {
    key: "scheduling",
    description: "Lays out dates, itineraries and timetables.",
    style: "structured",
    tier: "cheap",
  },
  {
    key: "project",
    description: "Turns a goal into steps, budgets and risks.",
    style: "analytical",
    tier: "cheap",
  },
];
