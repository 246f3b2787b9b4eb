-- As `lock_agent`, for new work: the agent must also still be meant to go on.
create or replace function lock_active_agent(f fence) returns agent_spawn_records language plpgsql as $$
declare
  a agent_spawn_records := lock_agent(f);
begin
  if a.finished then
    raise sqlstate 'BT002' using message = 'The agent has finished.';
  end if;
  if a.status not in ('running', 'waiting')
     or (select cancel_requested_at is not null from tasks where id = a.task_id) then
    raise sqlstate 'BT003' using message = 'The task was cancelled or has ended.';
  end if;
  return a;
end $$;
