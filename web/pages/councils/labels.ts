import type { Stakes } from "../../../domain/council/rules";
import type { Council } from "../../../domain/council/schema";

export type ScoredItem = Council["items"][number];

export const STAKES: Record<Stakes, string> = {
  exploration: "Exploration: ideas and first drafts",
  specification: "Specification: requirements and plans",
  execution: "Execution: changes that take effect",
};

/** Cut, not rounded, so that a score under its threshold never reads as reaching it. */
export const figure = (score: number): number => Math.floor(score * 100 + 1e-9) / 100;
