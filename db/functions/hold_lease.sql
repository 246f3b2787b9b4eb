-- Locks the task, and fails unless the try still has the step. A cancel that is under way doesn't
-- stop it: a result that was paid for is kept.
create or replace function hold_lease(f fence, p_step int, p_lease uuid) returns void language plpgsql as $$
begin
  perform lock_agent(f);
  if not exists (select from steps where agent_id = f.agent_id and step = p_step and (lease = p_lease or output is not null)) then
    raise sqlstate 'BT004' using message = 'Another try has taken over this step.';
  end if;
  perform count_time(task_of(f.agent_id));
end $$;
