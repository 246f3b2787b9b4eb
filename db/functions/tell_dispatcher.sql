-- Has this connection's process, once it commits, start the task's run ('start') or wake its agents ('wake').
-- That only saves time: the reconciler finds the same work in the rows.
-- Unlike a NOTIFY, the message reaches no other process, takes no lock, and passes through a pooler.
create or replace function tell_dispatcher(p_task uuid, p_what text) returns void language plpgsql as $$
begin
  raise info using errcode = 'BT200', message = p_what, detail = p_task;
end $$;
