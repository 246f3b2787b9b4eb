-- Swaps an active task's run for a new one, without the task ever showing as ended.
-- Its open requests stay open, with the time that they had left.
create or replace function restart_task(p_task uuid, p_code text, p_message text) returns void language plpgsql as $$
declare
  e ending := row('cancelled', null, p_code, p_message, null, false);
  v_open uuid[] := array(select id from requests where task_id = p_task and status = 'pending');
begin
  if (select cancel_requested_at is not null from tasks where id = p_task) then
    perform end_task(p_task, e);
  elsif (select status in ('running', 'waiting') from tasks where id = p_task) then
    perform close_run(p_task, 'restarted', e);
    perform begin_run(p_task, 'restart');
    update requests set status = 'pending' where id = any (v_open);
    perform refresh_waiting(p_task);
  end if;
end $$;
