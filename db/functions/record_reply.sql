-- False if the step was finished already, perhaps by another try, whose reply then stands.
create or replace function record_reply(f fence, p_step int, p_lease uuid, p bill, m model_step, out recorded boolean) language plpgsql as $$
begin
  perform hold_lease(f, p_step, p_lease);
  update steps set input = m.input, model = m.model, rule = m.rule where lease = p_lease;
  recorded := found;
  update tasks set summary = m.session_summary where id = task_of(f.agent_id) and m.session_summary is not null;
  perform close_step(f.agent_id, p_step, m.output);
  perform settle_attempt(task_of(f.agent_id), p_lease, p);
end $$;
