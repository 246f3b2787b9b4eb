-- Moves the `repeats` counter by a tool call's outcome. A call that succeeds for the first time is progress,
-- after which a call that failed before may well work: tests pass once the code has been changed.
create or replace function count_call(p_agent text, p_fingerprint text, p_failed boolean) returns void language plpgsql as $$
begin
  if not p_failed then
    update call_counters set failures = 0, refused_in_turn = null
    where agent_id = p_agent and failures > 0 and (fingerprint = p_fingerprint or not exists (
      select from call_counters where agent_id = p_agent and fingerprint = p_fingerprint and has_succeeded));
  end if;
  insert into call_counters as c (agent_id, fingerprint, failures, has_succeeded)
  values (p_agent, p_fingerprint, p_failed::int, not p_failed)
  on conflict (agent_id, fingerprint) do update
  set failures = c.failures + p_failed::int, has_succeeded = c.has_succeeded or not p_failed;
end $$;
