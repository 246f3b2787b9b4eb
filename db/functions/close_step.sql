-- Journals a result, once. The caller holds the task's lock and has checked who is writing.
create or replace function close_step(p_agent text, p_step int, p_output json) returns void language plpgsql as $$
declare
  v_kind text;
begin
  update steps s set output = p_output, lease = null, run = t.run, ended_at = clock_timestamp()
  from tasks t
  where s.agent_id = p_agent and s.step = p_step and s.output is null and t.id = s.task_id
  returning s.kind into v_kind;
  if found then
    perform emit(task_of(p_agent), 'step.ended', json_build_object('agentId', p_agent, 'step', p_step, 'kind', v_kind));
  end if;
end $$;
