create or replace function record_stop(f fence, p_step int, p_lease uuid, p_output json) returns void language plpgsql as $$
begin
  perform hold_lease(f, p_step, p_lease);
  update steps set kind = 'stop' where lease = p_lease;
  perform close_step(f.agent_id, p_step, p_output);
end $$;
