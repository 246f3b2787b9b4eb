-- The offset makes a repeated write a no-op, and an attempt that has been settled says nothing more.
create or replace function stream_text(p_task uuid, p_attempt uuid, p_from int, p_to int, p_text json) returns void language plpgsql as $$
declare
  m record;
begin
  perform lock_task(p_task);
  update model_attempts set streamed_chars = p_to where id = p_attempt and streamed_chars = p_from and outcome is null
  returning agent_id, step into m;
  if found then
    perform emit(p_task, 'text.delta', json_build_object('agentId', m.agent_id, 'step', m.step, 'text', p_text));
  end if;
end $$;
