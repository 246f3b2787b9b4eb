-- How a step stands. A function sees what its own statement has just written, as a subquery would not.
create or replace function read_step(p_agent text, p_step int) returns json language plpgsql as $$
begin
  return to_json(state) from (
    select crashes, failures, overflows, without_opaque as "withoutOpaque", dispatched_by is not null as "wasDispatched",
      coalesce(extract(epoch from clock_timestamp() - failing_since) * 1000, 0) as "failingForMs",
      exists (select from mail where to_agent = p_agent and coalesce(read_at_step, p_step) = p_step) as "hasMail",
      case when output is not null then json_build_object('kind', kind, 'output', output) end as recorded
    from steps where agent_id = p_agent and step = p_step
  ) state;
end $$;
