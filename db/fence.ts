import type { AgentRef } from "../domain/workflow";
import type { Queryable } from "./pool";

/** Who is writing. Postgres refuses a writer that is not the agent's current run. */
export interface Fence extends AgentRef {
  temporalRunId: string;
}

export interface StepKey extends Fence {
  step: number;
}

/** The fence in SQL, for a query whose values start with `fenceValues`. */
export const FENCE = "row($1, $2, $3)::fence";

export function fenceValues({ agentId, run, temporalRunId }: Fence): unknown[] {
  return [agentId, run, temporalRunId];
}

/** Makes `$4` the step. */
export function stepValues(key: StepKey): unknown[] {
  return [...fenceValues(key), key.step];
}

/** Locks the task until the transaction ends, and throws unless the agent may go on. */
export async function enter(tx: Queryable, fence: Fence): Promise<void> {
  await tx.query(`select from enter(${FENCE})`, fenceValues(fence));
}

export async function adopt(db: Queryable, fence: Fence): Promise<void> {
  await db.query(`select adopt(${FENCE})`, fenceValues(fence));
}
