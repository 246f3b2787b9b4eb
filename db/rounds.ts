import type { Round } from "../domain/refusals";
import { type EarlierMessage, MAX_EARLIER_CHARS, MAX_EARLIER_MESSAGE_CHARS } from "../domain/transcript";
import type { Queryable } from "./pool";

/** The rounds that count against a task's `rounds` brake for one assistant. */
export function listCountedRounds(db: Queryable, taskId: string, assistant: string): Promise<Round[]> {
  return db.query(
    `select r.instruction, r.reply from tasks t join task_budgets b on b.task_id = t.id
     join delegation_rounds r on r.session_id = t.session_id and r.assistant = $2 and b.round_scope_id in (r.session_id, r.task_id)
     where t.id = $1 order by r.seq`,
    [taskId, assistant],
  );
}

const MAX_EARLIER_ROUNDS = 100;

/** An assistant's own answered rounds of the session, before the one that it is working on. */
export async function readEarlierRounds(db: Queryable, agentId: string): Promise<EarlierMessage[]> {
  const rounds = await db.query<{ instruction: string; reply: string }>(
    `select instruction, reply from (
       select r.*, sum(least(octet_length(r.instruction), $3) + least(octet_length(r.reply), $3)) over (order by r.seq desc) as total
       from delegation_rounds own cross join lateral (
         select * from delegation_rounds
         where session_id = own.session_id and assistant = own.assistant and seq < own.seq and reply is not null
         order by seq desc limit $2
       ) r where own.agent_id = $1
     ) sized where total <= $4 order by seq`,
    [agentId, MAX_EARLIER_ROUNDS, MAX_EARLIER_MESSAGE_CHARS, MAX_EARLIER_CHARS],
  );
  return rounds.flatMap(({ instruction, reply }): EarlierMessage[] => [
    { role: "user", text: instruction },
    { role: "assistant", text: reply },
  ]);
}
