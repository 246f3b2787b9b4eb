create or replace function refuse_step(a agent_spawn_records, p_step int, p_brake text) returns void language plpgsql as $$
begin
  update steps set refused_by = p_brake where agent_id = a.id and step = p_step;
  perform record_decisions(a, p_step, false, array[p_brake]);
end $$;
