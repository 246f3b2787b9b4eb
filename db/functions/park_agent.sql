-- A child that waits gives back its slot.
create or replace function park_agent(a agent_spawn_records, p_for text) returns void language plpgsql as $$
begin
  update agent_spawn_records set status = 'waiting', waits_for = p_for, wake_due = false where id = a.id;
  if a.status = 'running' and a.depth > 0 then
    perform free_slots(a.task_id, 1);
  end if;
end $$;
