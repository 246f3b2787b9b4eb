-- Swaps an active task's run for a new one, without the task ever showing as ended.
create or replace function restart_task(p_task uuid, p_code text, p_message text) returns void language plpgsql as $$
declare
  e ending := row('cancelled', null, p_code, p_message, null, false);
begin
  if (select cancel_requested_at is not null from tasks where id = p_task) then
    perform end_task(p_task, e);
  elsif (select status in ('running', 'waiting') from tasks where id = p_task) then
    perform close_run(p_task, 'restarted', e);
    perform begin_run(p_task, 'restart');
  end if;
end $$;
