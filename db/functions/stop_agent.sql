create or replace function stop_agent(a agent_spawn_records, p_step int, p_brake text) returns void language plpgsql as $$
begin
  perform record_decisions(a, p_step, false, array[p_brake]);
  update agent_spawn_records set stopped_by = p_brake where id = a.id;
  if a.depth = 0 then
    update task_budgets set spent = coalesce(spent, p_brake) where task_id = a.task_id;
  end if;
  update tasks set stopped_by = case when a.depth = 0 then p_brake else coalesce(stopped_by, p_brake) end
  where id = a.task_id;
end $$;
