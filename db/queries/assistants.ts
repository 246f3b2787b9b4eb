import { type Assistant, BUILT_IN_ASSISTANTS } from "../../domain/agent/assistants";
import { type Db, json, type Queryable } from "../pool";

/** Those that the user's next task would get. The Butler is not among them. */
export async function listAssistants(db: Queryable, userId: string | null): Promise<Assistant[]> {
  const rows = await db.query<{ definition: Assistant }>(
    "select definition from assistants where user_id is null or user_id = $1 order by user_id nulls first, from_file desc, name",
    [userId],
  );
  return [
    ...new Map(
      [...BUILT_IN_ASSISTANTS, ...rows.map(({ definition }) => definition)].map((each) => [each.name, each]),
    ).values(),
  ];
}

/** Returns false if one of that name and owner exists and `mayReplace` is false. */
export async function saveAssistant(
  db: Queryable,
  userId: string | null,
  assistant: Assistant,
  mayReplace: boolean,
): Promise<boolean> {
  const rows = await db.query(
    `insert into assistants (name, user_id, from_file, definition, model) values ($1, $2, $3, $4, $5)
     on conflict (name, (coalesce(user_id::text, '')), from_file) do update set definition = $4, model = $5 where $6 returning name`,
    [
      assistant.name,
      assistant.source === "user" ? userId : null,
      assistant.source === "file",
      json(assistant),
      assistant.model,
      mayReplace,
    ],
  );
  return rows.length > 0;
}

/** Routes that are left with no assistant go too, or they would overrule the model of the next one of that name. */
export function deleteAssistant(db: Db, userId: string, { name, source }: Assistant): Promise<void> {
  return db.transaction(async (tx) => {
    await tx.query(
      "delete from assistants where name = $1 and user_id is not distinct from $2 and not from_file",
      [name, source === "user" ? userId : null],
    );
    if (BUILT_IN_ASSISTANTS.some((each) => each.name === name)) return;
    await tx.query(
      `delete from routes r where assistant = $1 and ($2::uuid is null or user_id = $2)
       and not exists (select from assistants a where a.name = $1 and (a.user_id is null or a.user_id = r.user_id))`,
      [name, source === "user" ? userId : null],
    );
  });
}

/** Files become rows, so that a worker on another host needs no copy of them. */
export function replaceFileAssistants(db: Db, assistants: Assistant[]): Promise<void> {
  return db.transaction(async (tx) => {
    await tx.query("select pg_advisory_xact_lock(hashtext('butler assistant files'))");
    await tx.query("delete from assistants where from_file");
    for (const assistant of assistants) await saveAssistant(tx, null, assistant, true);
  });
}
