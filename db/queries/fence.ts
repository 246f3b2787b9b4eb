import type { AgentRef } from "../../domain/contracts/workflow";
import type { Queryable } from "../pool";

/** Who is writing. Postgres refuses a writer that is not the agent's current run. */
export interface Fence extends AgentRef {
  temporalRunId: string;
}

export interface StepKey extends Fence {
  step: number;
}

/** The fence in SQL, for a query whose values include a `Fence`. */
export const FENCE = "row($agentId, $run, $temporalRunId)::fence";

/** Locks the task until the transaction ends, and throws unless the agent may go on. */
export async function lockActiveAgent(tx: Queryable, fence: Fence): Promise<void> {
  await tx.query(`select from lock_active_agent(${FENCE})`, fence);
}

export async function recordTemporalRun(db: Queryable, fence: Fence): Promise<void> {
  await db.query(`select record_temporal_run(${FENCE})`, fence);
}
