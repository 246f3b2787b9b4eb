-- A task is `waiting` exactly while it has a pending request.
create or replace function refresh_waiting(p_task uuid) returns void language plpgsql as $$
declare
  v_status text := case when exists (select from requests where task_id = p_task and status = 'pending') then 'waiting' else 'running' end;
begin
  update tasks set status = v_status where id = p_task and status in ('running', 'waiting') and status <> v_status;
  if found then
    update task_budgets set time_counted_at = null where task_id = p_task;
    perform emit(p_task, case v_status when 'waiting' then 'task.waiting' else 'task.resumed' end, '{}'::json);
  end if;
end $$;
