create or replace function record_retry(f fence, p_step int, p_lease uuid, p_code text, p_message text) returns void language plpgsql as $$
begin
  perform lock_agent(f);
  update steps set
    lease = null, failures = failures + (p_code = 'provider_unavailable')::int, overflows = overflows + (p_code = 'context_overflow')::int,
    failing_since = coalesce(failing_since, clock_timestamp()),
    without_opaque = without_opaque or p_code = 'stale_thinking'
  where lease = p_lease;
  if found then
    perform emit(task_of(f.agent_id), 'step.retrying', json_build_object(
      'agentId', f.agent_id, 'step', p_step, 'error', json_build_object('code', p_code, 'message', p_message)));
  end if;
end $$;
