create or replace function lock_session_and_task(p_task uuid) returns void language plpgsql as $$
begin
  perform from sessions where id = (select session_id from tasks where id = p_task) for no key update;
  perform lock_task(p_task);
end $$;
