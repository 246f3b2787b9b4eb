-- Assistants stop at 90% of a task's budget, which leaves the Butler room to answer.
create or replace function budget_share(a agent_spawn_records) returns numeric language sql immutable as $$
  select case when a.depth = 0 then 1 else 0.9 end
$$;
