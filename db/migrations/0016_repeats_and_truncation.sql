alter table task_budgets add column max_repeats int not null default 3;
update tasks set limits = ('{"maxRepeats": 3}' || limits::jsonb)::json;

-- The `repeats` counter: one row for each different tool call that an agent has made.
create table call_counters (
  agent_id text not null references agent_spawn_records,
  -- A hash of the tool's name and the arguments.
  fingerprint text not null,
  -- Since the agent last got anywhere.
  failures int not null default 0,
  -- The turn in which the brake first refused it.
  refused_in_turn int,
  has_succeeded boolean not null default false,
  primary key (agent_id, fingerprint)
);
alter table steps add column fingerprint text;

alter table tasks add column truncated boolean not null default false;
update tasks set truncated = true where right(output::text, 60) like '%[Cut off %.]"';

drop function admit_tool_calls, close_step, finish_agent;
