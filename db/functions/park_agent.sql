-- A child that waits gives back its slot.
create or replace function park_agent(a agent_spawn_records, p_for text) returns void language plpgsql as $$
begin
  update agent_spawn_records set status = 'waiting', waits_for = p_for where id = a.id;
  -- It may be the last of a circle to wait, and then those who wait for mail must give up.
  if p_for = 'children' and a.waits_for is distinct from p_for then
    perform tell_dispatcher(a.task_id, 'wake');
  end if;
  if a.status = 'running' and a.depth > 0 then
    perform free_slots(a.task_id, 1);
  end if;
end $$;
