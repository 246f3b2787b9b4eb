import { createHash } from "node:crypto";

/** `server` is `butler start`: the API and a second worker. */
export const VICTIMS = ["worker", "server", "postgres", "temporal"] as const;
export type Victim = (typeof VICTIMS)[number];

/** The main job: the Butler, three assistants, the Butler. */
export const CALLS_PER_TASK = 5;

/** All that the seed decides. How the processes interleave is still up to the machine. */
export function makePlan(seed: number, tasks: number, kills: number) {
  const random = (label: string) =>
    createHash("sha256").update(`${seed} ${label}`).digest().readUInt32BE() / 2 ** 32;
  return {
    tasks,
    kills: Array.from({ length: kills }, (_, index) => ({
      victim: VICTIMS[index % VICTIMS.length]!,
      afterCall: Math.ceil(random(`kill ${index}`) * (tasks - 1) * CALLS_PER_TASK * 0.9),
    })).toSorted((a, b) => a.afterCall - b.afterCall),
    replyMs: (step: string) => 50 + random(step) * 450,
  };
}

export type Plan = ReturnType<typeof makePlan>;
