/** What a backup and a restore ask of Postgres. Both cover one schema: the one that Butler's tables are in. */
import type { AgentRef } from "../domain/contracts/workflow";
import { LOCK_SCHEMA } from "./migrate";
import { one, type Queryable } from "./pool";

export interface DatabaseFacts {
  major: number;
  schema: string;
  hasTables: boolean;
}

export function describeDatabase(db: Queryable): Promise<DatabaseFacts> {
  return one<DatabaseFacts>(
    db,
    `select current_setting('server_version_num')::int / 10000 as major, coalesce(current_schema(), 'public') as schema,
       exists (select from pg_tables where schemaname = current_schema()) as "hasTables"`,
  );
}

/** The caller's pool must have a single connection. */
export async function hasOtherButlers(db: Queryable): Promise<boolean> {
  const sql = `select from pg_stat_activity
    where datname = current_database() and application_name = 'butler' and pid <> pg_backend_pid()`;
  return (await db.query(sql)).length > 0;
}

export function listOpenTasks(db: Queryable): Promise<AgentRef[]> {
  return db.query(`select id as "agentId", run from tasks where status in ('queued', 'running', 'waiting')`);
}

/**
 * The schema itself stays, as Butler's role may not own it. `cascade` could reach into other schemas,
 * which no backup covers, so their objects are counted before and after.
 */
const EMPTY_SCHEMA = `do $$
declare
  v_schema oid := (select oid from pg_namespace where nspname = current_schema());
  v_count text := 'select count(*) from (
      select relnamespace from pg_class join pg_attribute on attrelid = pg_class.oid where not attisdropped
      union all select connamespace from pg_constraint
      union all select pronamespace from pg_proc
    ) o (namespace) where namespace not in ($1, ''pg_toast''::regnamespace)';
  v_before bigint;
  v_after bigint;
  v_drop text;
begin
  execute v_count into v_before using v_schema;
  for v_drop in
    select format('drop %s if exists %s cascade', replace(o.type, 'composite ', ''), o.identity)
    from pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
    where d.refclassid = 'pg_namespace'::regclass and d.refobjid = v_schema
      and o.type in ('table', 'view', 'materialized view', 'sequence', 'function', 'procedure', 'type', 'composite type')
      and not exists (select from pg_depend e where (e.classid, e.objid) = (d.classid, d.objid) and e.deptype = 'e')
    -- A function can be named only while the types of its arguments exist. A table takes its sequences along.
    order by d.classid <> 'pg_proc'::regclass, o.type = 'sequence'
  loop
    execute v_drop;
  end loop;
  execute v_count into v_after using v_schema;
  if v_after < v_before then
    raise 'Something in another schema, such as a view, depends on Butler''s tables. Drop it first.';
  end if;
end $$`;

/** What goes around a backup's script, to make one transaction of replacing the schema's contents. */
export const RESTORE_STATEMENTS = {
  before: ["begin", "set client_min_messages = error", LOCK_SCHEMA, EMPTY_SCHEMA],
  after: ["commit"],
};

/** A dump empties the search path, but a function that a constraint or an index calls may call others by bare name. */
export const SEARCH_PATH_STATEMENT = {
  inDump: "SELECT pg_catalog.set_config('search_path', '', false);",
  instead: "RESET search_path;",
};
