-- Counts a turn's tool calls in order and opens a step for each that fits. Returns how many did.
create or replace function admit_tool_calls(f fence, p_turn int, p_calls json[]) returns int language plpgsql as $$
declare
  a agent_spawn_records := enter(f);
  v_step int;
begin
  for i in 1 .. cardinality(p_calls) loop
    v_step := p_turn + i;
    continue when exists (select from steps where agent_id = a.id and step = v_step);
    if a.stopped_by is not null then
      return i - 1;
    end if;
    update task_budgets set tool_calls = tool_calls + 1
    where task_id = a.task_id and tool_calls + 1 <= max_tool_calls * share_of(a);
    if not found then
      perform stop_agent(a, v_step, 'tool_calls');
      return i - 1;
    end if;
    perform decide(a, v_step, true, array['tool_calls']);
    perform open_step(a, f.run, v_step, 'tool', p_calls[i]);
  end loop;
  return cardinality(p_calls);
end $$;
