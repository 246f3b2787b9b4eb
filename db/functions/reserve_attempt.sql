-- Admits one model attempt and reserves its worst case. `verdict` is go, wait or refused.
-- The output cap depends on what is left, so the counter rows are locked first and then read.
create or replace function reserve_attempt(
  f fence, p_step int, p_attempt uuid, q quote, out verdict text, out brake text, out max_output int
) language plpgsql as $$
declare
  a agent_spawn_records := lock_active_agent(f);
  v_share numeric := budget_share(a);
  v_user uuid := (select user_id from tasks where id = a.task_id);
  v_day date := (clock_timestamp() at time zone 'utc')::date;
  v_budgets uuid[] := budgets_of(a.task_id);
  b task_budgets;
  rest record;
  d daily_budgets;
  v_cap int;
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
  -- What is left of the tighter budget; `free` leaves out the reservations too.
  select min(max_model_calls * v_share - model_calls) as calls, min(max_active_ms * v_share - active_ms) as ms,
    min(max_tokens * v_share - tokens) as tokens, min(max_tokens * v_share - tokens - reserved_tokens) as free_tokens,
    min(max_cost_usd * v_share - cost_usd) as usd, min(max_cost_usd * v_share - cost_usd - reserved_usd) as free_usd
  into rest from task_budgets where task_id = any (v_budgets);
  insert into daily_budgets (user_id, day) values (v_user, v_day) on conflict do nothing;
  select * into d from daily_budgets where user_id = v_user and day = v_day for no key update;

  -- How many output tokens each budget could still pay for, once the input is paid.
  select name, room into v_tightest, v_room from (
    select 'tokens' as name, floor(rest.tokens - q.input_tokens) as room
    union all
    select name, case when usd <= 0 or usd < q.input_usd then 0 else floor((usd - q.input_usd) / nullif(q.output_token_usd, 0)) end
    from (values ('cost', rest.usd), ('daily_cost', b.daily_cost_usd - d.cost_usd)) as m (name, usd)
  ) rooms order by room nulls last, name limit 1;
  v_cap := least(b.max_output_tokens, q.max_output);
  max_output := least(v_cap, greatest(v_room, 0));

  brake := case
    when a.stopped_by is not null then a.stopped_by
    when b.spent is not null then b.spent
    when rest.calls < 1 then 'model_calls'
    when d.model_calls + 1 > b.daily_model_calls then 'daily_calls'
    when rest.ms <= 0 then 'time'
    -- Paying for the whole input to get a few words back helps nobody.
    when max_output < least(v_cap, 64) then v_tightest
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
    when v_tokens > rest.free_tokens then 'tokens'
    when v_usd > 0 and v_usd > rest.free_usd then 'cost'
    when v_usd > 0 and d.cost_usd + d.reserved_usd + v_usd > b.daily_cost_usd then 'daily_cost'
  end;
  if brake is not null then
    verdict := 'wait';
    return;
  end if;

  verdict := 'go';
  brake := case when max_output < v_cap then v_tightest end;
  insert into model_attempts (id, task_id, agent_id, step, model, day, max_output_tokens, capped_by, reserved_tokens, reserved_usd)
  values (p_attempt, a.task_id, a.id, p_step, q.model, v_day, max_output, brake, v_tokens, v_usd);
  update task_budgets
  set model_calls = model_calls + 1, reserved_tokens = reserved_tokens + v_tokens, reserved_usd = reserved_usd + v_usd
  where task_id = any (v_budgets);
  update daily_budgets set model_calls = model_calls + 1, reserved_usd = reserved_usd + v_usd
  where user_id = v_user and day = v_day;
  perform record_decisions(a, p_step, true, array['model_calls', 'tokens', 'cost', 'time', 'daily_cost', 'daily_calls']);
end $$;
