/** The journal, and the leases on its open steps. */
import { createHash } from "node:crypto";
import { ButlerError } from "../domain/errors";
import type { Entry, Reply, ToolResult } from "../domain/journal";
import type { Brake } from "../domain/limits";
import type { ToolCall } from "../domain/model";
import { escalation } from "../domain/refusals";
import { plain } from "../domain/text";
import { SUMMARY_LABEL } from "../domain/transcript";
import { type Failure, isRoot } from "../domain/workflow";
import { BILL, type Bill, billValues } from "./budgets";
import { FENCE, type StepKey, stepValues } from "./fence";
import { json, one, type Queryable } from "./pool";

/** A step that one try has claimed. The lease is also the id of its model attempt. */
export interface Claim extends StepKey {
  lease: string;
}

export type ClaimVerdict = "claimed" | "done" | "busy" | "no_slot";

const claimValues = (claim: Claim): unknown[] => [...stepValues(claim), claim.lease];

export async function claimStep(db: Queryable, claim: Claim, leaseMs: number): Promise<ClaimVerdict> {
  const sql = `select claim_step(${FENCE}, $4, $5, $6) as verdict`;
  return (await one<{ verdict: ClaimVerdict }>(db, sql, [...claimValues(claim), leaseMs])).verdict;
}

export interface StepState {
  crashes: number;
  failures: number;
  failingForMs: number;
  withoutOpaque: boolean;
  overflows: number;
  wasDispatched: boolean;
  hasMail: boolean;
}

export function getStepState(db: Queryable, { agentId, step }: StepKey): Promise<StepState> {
  return one<StepState>(
    db,
    `select crashes, failures, overflows, dispatched_by is not null as "wasDispatched",
       exists (select from mail where to_agent = $1 and coalesce(read_at_step, $2) = $2) as "hasMail", without_opaque as "withoutOpaque",
       coalesce(extract(epoch from clock_timestamp() - failing_since) * 1000, 0) as "failingForMs"
     from steps where agent_id = $1 and step = $2`,
    [agentId, step],
  );
}

export type LeaseVerdict = "ok" | "lost" | "cancelled" | "overdue";

export function renewLeases(
  db: Queryable,
  leases: string[],
): Promise<{ lease: string; verdict: LeaseVerdict }[]> {
  return db.query("select * from renew_leases($1)", [leases]);
}

/** The finished steps from `from` to `to`, in order. */
export function readJournal(db: Queryable, agentId: string, from: number, to: number): Promise<Entry[]> {
  return db.query(
    `select step, kind, input, output, without_opaque as "withoutOpaque" from steps
     where agent_id = $1 and step between $2 and $3 and output is not null order by step`,
    [agentId, from, to],
  );
}

export interface ModelStep {
  input: string[];
  reply: Reply;
  model: string;
  rule: string;
  bill: Bill;
}

/** False if the step was finished already, and only the journal knows with which reply. */
export async function recordReply(
  db: Queryable,
  claim: Claim,
  { input, reply, model, rule, bill }: ModelStep,
): Promise<boolean> {
  const sql = `select recorded from record_reply(${FENCE}, $4, $5, ${BILL}, row($14, $15, $16, $17, $18)::model_step)`;
  const { recorded } = await one<{ recorded: boolean }>(db, sql, [
    ...claimValues(claim),
    ...billValues(bill),
    json(input),
    json(reply),
    model,
    rule,
    reply.compaction && !reply.compaction.rest && isRoot(claim.agentId)
      ? json(`${SUMMARY_LABEL}\n${reply.text}`)
      : null,
  ]);
  return recorded;
}

/** Journals that a budget refused the turn. */
export async function recordStop(db: Queryable, claim: Claim, brake: Brake): Promise<void> {
  await db.query(`select record_stop(${FENCE}, $4, $5, $6) `, [...claimValues(claim), json({ brake })]);
}

export async function recordResult(db: Queryable, key: StepKey, result: ToolResult): Promise<void> {
  await db.query(`select close_step($1, $4, $5, $6) from enter(${FENCE})`, [
    ...stepValues(key),
    json(result),
    result.isError,
  ]);
}

/** Gives the step up for the next try, which does not count as a crash. */
export async function releaseStep(db: Queryable, { lease }: Claim): Promise<void> {
  await db.query("update steps set lease = null where lease = $1", [lease]);
}

/** Notes a failed attempt that will be tried again. */
export async function recordRetry(db: Queryable, claim: Claim, { code, message }: Failure): Promise<void> {
  await db.query(`select record_retry(${FENCE}, $4, $5, $6, $7)`, [
    ...claimValues(claim),
    code,
    plain(message),
  ]);
}

export async function streamText(db: Queryable, claim: Claim, offset: number, text: string): Promise<void> {
  await db.query("select stream_text(task_of($1), $2, $3, $4, $5)", [
    claim.agentId,
    claim.lease,
    offset,
    offset + text.length,
    json(text),
  ]);
}

/** The same for two calls that differ only in the order of their arguments. */
function fingerprintOf({ name, arguments: args }: ToolCall): string {
  const sortKeys = (_: string, value: unknown): unknown =>
    value && typeof value === "object" && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return createHash("sha256")
    .update(JSON.stringify([name, args], sortKeys))
    .digest("base64");
}

/** Returns how many of the turn's calls were admitted before a brake stopped the agent. */
export async function admitToolCalls(db: Queryable, turn: StepKey, calls: ToolCall[]): Promise<number> {
  const { admitted } = await one<{ admitted: number }>(
    db,
    `select admit_tool_calls(${FENCE}, $4, $5, $6, $7) as admitted`,
    [
      ...stepValues(turn),
      calls.map(json),
      calls.map(fingerprintOf),
      json({ text: escalation("repeats"), isError: false }),
    ],
  );
  return admitted;
}

export async function getStep<Input>(
  db: Queryable,
  { agentId, step }: StepKey,
): Promise<{ kind: Entry["kind"]; input: Input; done: boolean }> {
  return one(
    db,
    "select kind, input, output is not null as done from steps where agent_id = $1 and step = $2",
    [agentId, step],
  );
}

export async function listOpenSteps(db: Queryable, agentId: string): Promise<number[]> {
  const sql = "select step from steps where agent_id = $1 and output is null";
  return (await db.query<{ step: number }>(sql, [agentId])).map(({ step }) => step);
}

export async function noteProgress(db: Queryable, { lease }: Claim): Promise<void> {
  await db.query("update steps set progress_at = clock_timestamp() where lease = $1", [lease]);
}

/** For a tool that ran under a lease: its result is kept even if a cancel is under way. */
export async function recordToolResult(db: Queryable, claim: Claim, result: ToolResult): Promise<void> {
  await db.query(
    `select close_step($1, $4, $6, $7), park_if_only_asking($1) from hold_lease(${FENCE}, $4, $5)`,
    [...claimValues(claim), json(result), result.isError],
  );
}

/** Journals that a tool that may not run twice is about to run. It throws unless this try still has the step. */
export async function markDispatched(db: Queryable, claim: Claim): Promise<void> {
  const marked = await db.query(
    `update steps set dispatched_by = $5 where agent_id = (select id from enter(${FENCE})) and step = $4 and lease = $5 returning step`,
    claimValues(claim),
  );
  if (marked.length === 0) throw new ButlerError("lease_lost", "Another try has taken over this step.");
}

/** `id` is a step, or `STEP.N` for something that the agent was told before that step. */
export async function findWholeResult(
  db: Queryable,
  agentId: string,
  id: string,
): Promise<string | undefined> {
  const [, step, index] = /^(\d{1,9})(?:\.(\d+))?$/.exec(id) ?? [];
  const [entry] = step ? await readJournal(db, agentId, Number(step), Number(step)) : [];
  return entry?.kind === "model"
    ? entry.input[Number(index)]
    : entry?.kind === "stop"
      ? undefined
      : entry?.output.text;
}
