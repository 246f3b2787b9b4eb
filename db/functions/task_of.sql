create or replace function task_of(p_agent text) returns uuid language sql immutable as $$
  select left(p_agent, 36)::uuid
$$;
