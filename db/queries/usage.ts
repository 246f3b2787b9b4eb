import type { Task } from "../../domain/contracts/tasks";
import type { USAGE_GROUPS } from "../../domain/contracts/users";
import type { Queryable } from "../pool";

type Group = (typeof USAGE_GROUPS)[number];
export type UsageRow = Partial<Record<Group, string>> & Task["usage"];

const COLUMN: Record<Group, string> = {
  day: "day::text",
  user: "u.name",
  model: "model",
  assistant: "assistant",
};

export interface UsageFilter {
  from: string;
  to: string;
  groupBy: Group[];
  /** Everyone's, without it. */
  userId?: string;
}

export function sumUsage(db: Queryable, { from, to, groupBy, userId }: UsageFilter): Promise<UsageRow[]> {
  const columns = groupBy.map((group) => COLUMN[group]).join(", ");
  return db.query(
    `select ${groupBy.map((group) => `${COLUMN[group]} as "${group}", `).join("")}
       coalesce(sum(model_calls), 0) as "modelCalls", coalesce(sum(input_tokens), 0) as "inputTokens", coalesce(sum(output_tokens), 0) as "outputTokens",
       coalesce(sum(cached_tokens), 0) as "cachedTokens", coalesce(sum(cost_usd), 0) as "costUsd",
       coalesce(sum(unpriced_calls), 0) as "unpricedCalls"
     from usage_totals join users u on u.id = user_id
     where day between $1 and $2 and ($3::uuid is null or user_id = $3) ${columns && `group by ${columns} order by ${columns}`}`,
    [from, to, userId],
  );
}
