-- Starts the oldest queued task of a session that has no active one.
create or replace function promote_next(p_session uuid) returns void language plpgsql as $$
declare
  v_next uuid;
begin
  if not exists (select from tasks where session_id = p_session and status in ('running', 'waiting')) then
    select id into v_next from tasks where session_id = p_session and status = 'queued' order by seq limit 1 for no key update;
    if found then
      perform begin_run(v_next, 'start');
    end if;
  end if;
end $$;
