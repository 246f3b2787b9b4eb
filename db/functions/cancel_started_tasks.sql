-- Asks for the cancel of the council and the follow-up that a task has led to, and lets no follow-up start.
-- Returns the runs that have yet to stop. The caller holds the task's lock.
create or replace function cancel_started_tasks(p_task uuid) returns table (task_id uuid, run int) language plpgsql as $$
begin
  update promises p set settled = true where p.task_id = p_task;
  return query
  with cancelled as (
    update tasks t set cancel_requested_at = coalesce(t.cancel_requested_at, now())
    where t.status in ('running', 'waiting', 'failed') and t.id in (
      select id from tasks where paid_by = p_task union select c.task_id from councils c where c.convened_by = p_task)
    returning t.id, t.run, t.status
  )
  select c.id, c.run from cancelled c where c.status <> 'failed';
end $$;
