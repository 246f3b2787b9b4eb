-- The brakes that are budgets: model_calls, tool_calls, tokens, cost, time, daily_cost and daily_calls.

-- Assistants stop at 90% of a task's budget, which leaves the Butler room to answer.
create function share_of(a agent_spawn_records) returns numeric language sql immutable as $$
  select case when a.depth = 0 then 1 else 0.9 end
$$;

-- A step at work calls this every second. After a longer gap the task was queued, down or waiting.
create function count_time(p_task uuid) returns void language plpgsql as $$
declare
  v_now timestamptz := clock_timestamp();
begin
  update task_budgets set
    active_ms = active_ms + case when v_now - time_counted_at between '0' and '3 seconds'
      then extract(epoch from v_now - time_counted_at) * 1000 else 0 end,
    time_counted_at = v_now
  where task_id = p_task;
end $$;

create function stop_agent(a agent_spawn_records, p_step int, p_brake text) returns void language plpgsql as $$
begin
  perform decide(a, p_step, false, array[p_brake]);
  update agent_spawn_records set stopped_by = p_brake where id = a.id;
  if a.depth = 0 then
    update task_budgets set spent = coalesce(spent, p_brake) where task_id = a.task_id;
  end if;
  update tasks set stopped_by = case when a.depth = 0 then p_brake else coalesce(stopped_by, p_brake) end
  where id = a.task_id;
end $$;

-- Counts a turn's tool calls in order and opens a step for each that fits. Returns how many did.
create function admit_tool_calls(f fence, p_turn int, p_calls json[]) returns int language plpgsql as $$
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

-- The worst case of one attempt.
create type quote as (model text, input_tokens bigint, input_usd numeric, output_token_usd numeric);

-- Admits one model attempt and reserves its worst case. `verdict` is go, wait or refused.
-- The output cap depends on what is left, so both counter rows are locked first and then read.
create function reserve_attempt(
  f fence, p_step int, p_attempt uuid, q quote, out verdict text, out brake text, out max_output int
) language plpgsql as $$
declare
  a agent_spawn_records := enter(f);
  v_share numeric := share_of(a);
  v_user uuid := (select user_id from tasks where id = a.task_id);
  v_day date := (clock_timestamp() at time zone 'utc')::date;
  b task_budgets;
  d daily_budgets;
  v_room numeric;
  v_tightest text;
  v_tokens bigint;
  v_usd numeric;
begin
  if not exists (select from steps where agent_id = a.id and step = p_step and lease = p_attempt) then
    raise sqlstate 'BT004' using message = 'Another try has taken over this step.';
  end if;
  select 'go', capped_by, max_output_tokens into verdict, brake, max_output from model_attempts where id = p_attempt;
  if found then
    return;
  end if;
  select * into b from task_budgets where task_id = a.task_id;
  insert into daily_budgets (user_id, day) values (v_user, v_day) on conflict do nothing;
  select * into d from daily_budgets where user_id = v_user and day = v_day for no key update;

  -- How many output tokens each budget could still pay for, once the input is paid.
  select name, room into v_tightest, v_room from (
    select 'tokens' as name, floor(b.max_tokens * v_share - b.tokens - q.input_tokens) as room
    union all
    select name, case when usd <= 0 or usd < q.input_usd then 0 else floor((usd - q.input_usd) / nullif(q.output_token_usd, 0)) end
    from (values ('cost', b.max_cost_usd * v_share - b.cost_usd), ('daily_cost', b.daily_cost_usd - d.cost_usd)) as m (name, usd)
  ) rooms order by room nulls last, name limit 1;
  max_output := least(b.max_output_tokens, greatest(v_room, 0));

  brake := case
    when a.stopped_by is not null then a.stopped_by
    when b.spent is not null then b.spent
    when b.model_calls + 1 > b.max_model_calls * v_share then 'model_calls'
    when d.model_calls + 1 > b.daily_model_calls then 'daily_calls'
    when b.active_ms >= b.max_active_ms * v_share then 'time'
    -- Paying for the whole input to get a few words back helps nobody.
    when max_output < least(b.max_output_tokens, 64) then v_tightest
  end;
  if brake is not null then
    if a.stopped_by is null then
      perform stop_agent(a, p_step, brake);
    end if;
    verdict := 'refused';
    return;
  end if;

  v_tokens := q.input_tokens + max_output;
  v_usd := q.input_usd + max_output * q.output_token_usd;
  brake := case
    when b.tokens + b.reserved_tokens + v_tokens > b.max_tokens * v_share then 'tokens'
    when v_usd > 0 and b.cost_usd + b.reserved_usd + v_usd > b.max_cost_usd * v_share then 'cost'
    when v_usd > 0 and d.cost_usd + d.reserved_usd + v_usd > b.daily_cost_usd then 'daily_cost'
  end;
  if brake is not null then
    verdict := 'wait';
    return;
  end if;

  verdict := 'go';
  brake := case when max_output < b.max_output_tokens then v_tightest end;
  insert into model_attempts (id, task_id, agent_id, step, model, day, max_output_tokens, capped_by, reserved_tokens, reserved_usd)
  values (p_attempt, a.task_id, a.id, p_step, q.model, v_day, max_output, brake, v_tokens, v_usd);
  update task_budgets
  set model_calls = model_calls + 1, reserved_tokens = reserved_tokens + v_tokens, reserved_usd = reserved_usd + v_usd
  where task_id = a.task_id;
  update daily_budgets set model_calls = model_calls + 1, reserved_usd = reserved_usd + v_usd
  where user_id = v_user and day = v_day;
  perform decide(a, p_step, true, array['model_calls', 'tokens', 'cost', 'time', 'daily_cost', 'daily_calls']);
end $$;

-- What an attempt is charged, and what its provider reported.
create type bill as (
  outcome text, charged_tokens bigint, charged_usd numeric,
  input_tokens bigint, output_tokens bigint, cached_tokens bigint, cost_usd numeric
);

-- Replaces an attempt's reservation with its bill, once.
create function settle_attempt(p_task uuid, p_attempt uuid, p bill) returns void language plpgsql as $$
declare
  m model_attempts;
  v_user uuid;
begin
  select user_id into v_user from tasks where id = p_task for no key update;
  update model_attempts set
    outcome = p.outcome, charged_tokens = p.charged_tokens, charged_usd = p.charged_usd,
    input_tokens = p.input_tokens, output_tokens = p.output_tokens, cached_tokens = p.cached_tokens,
    cost_usd = p.cost_usd, ended_at = clock_timestamp()
  where id = p_attempt and outcome is null
  returning * into m;
  if not found then
    return;
  end if;
  if p.outcome <> 'answered' and m.streamed_chars > 0 then
    perform emit(p_task, 'text.reset', json_build_object('agentId', m.agent_id, 'step', m.step));
  end if;
  update task_budgets set
    tokens = tokens + p.charged_tokens, reserved_tokens = reserved_tokens - m.reserved_tokens,
    cost_usd = cost_usd + p.charged_usd, reserved_usd = reserved_usd - m.reserved_usd
  where task_id = p_task;
  update daily_budgets set cost_usd = cost_usd + p.charged_usd, reserved_usd = reserved_usd - m.reserved_usd
  where user_id = v_user and day = m.day;
  insert into usage_totals as u
  select v_user, m.day, m.model, assistant, 1, p.input_tokens, p.output_tokens, p.cached_tokens, p.cost_usd
  from agent_spawn_records where id = m.agent_id
  on conflict (user_id, day, model, assistant) do update set
    model_calls = u.model_calls + 1, input_tokens = u.input_tokens + p.input_tokens,
    output_tokens = u.output_tokens + p.output_tokens, cached_tokens = u.cached_tokens + p.cached_tokens,
    cost_usd = u.cost_usd + p.cost_usd;
  if p.outcome = 'answered' then
    perform observe_latency(v_user, 'model', m.model, m.started_at);
  end if;
end $$;

-- Nobody knows what a lost attempt used, so it is charged in full.
create function lose_attempt(p_attempt uuid) returns void language plpgsql as $$
begin
  perform settle_attempt(task_id, id, row('lost', reserved_tokens, reserved_usd, 0, 0, 0, 0)::bill)
  from model_attempts where id = p_attempt;
end $$;
