-- Every write to a task first locks the task's row. Locks are always taken in this order:
-- session, task, user_slots, daily_budgets, totals.

-- Who is writing: an agent, in one run of its task, in one Temporal run.
create type fence as (agent_id text, run int, temporal_run_id text);

create function task_of(p_agent text) returns uuid language sql immutable as $$
  select left(p_agent, 36)::uuid
$$;

-- NO KEY, because FOR UPDATE would deadlock with the foreign-key checks of inserts.
create function lock_task(p_task uuid) returns void language plpgsql as $$
begin
  perform from tasks where id = p_task for no key update;
end $$;

create function lock_session_and_task(p_task uuid) returns void language plpgsql as $$
begin
  perform from sessions where id = (select session_id from tasks where id = p_task) for no key update;
  perform lock_task(p_task);
end $$;

-- Records which Temporal run is the agent's own. The first one stays, which shuts out a reset.
create function adopt(f fence) returns void language plpgsql as $$
begin
  perform lock_task(task_of(f.agent_id));
  update agent_spawn_records a set temporal_run_id = f.temporal_run_id
  from tasks t
  where a.id = f.agent_id and t.id = a.task_id and t.run = f.run and a.temporal_run_id is null;
  if found and f.agent_id = task_of(f.agent_id)::text then
    update task_runs set temporal_run_id = f.temporal_run_id where task_id = task_of(f.agent_id) and run = f.run;
  end if;
end $$;

-- Locks the task and returns the agent, unless the writer is from another run.
create function identify(f fence) returns agent_spawn_records language plpgsql as $$
declare
  v_run int;
  a agent_spawn_records;
begin
  select run into v_run from tasks where id = task_of(f.agent_id) for no key update;
  select * into a from agent_spawn_records where id = f.agent_id;
  if a.id is null or v_run <> f.run or a.temporal_run_id <> f.temporal_run_id then
    raise sqlstate 'BT001' using message = 'This is not the current run of the task, so it may write nothing.';
  end if;
  if a.temporal_run_id is null then
    perform adopt(f);
  end if;
  return a;
end $$;

-- As `identify`, for new work: the agent must also still be meant to go on.
create function enter(f fence) returns agent_spawn_records language plpgsql as $$
declare
  a agent_spawn_records := identify(f);
begin
  if a.finished then
    raise sqlstate 'BT002' using message = 'The agent has finished.';
  end if;
  if a.status not in ('running', 'waiting')
     or (select cancel_requested_at is not null from tasks where id = a.task_id) then
    raise sqlstate 'BT003' using message = 'The task was cancelled or has ended.';
  end if;
  return a;
end $$;

-- The caller holds the task's lock. A sequence would not do: its ids commit out of order.
create function emit(p_task uuid, p_type text, variadic p_data json[]) returns void language plpgsql as $$
declare
  v_last int := coalesce((select id from events where task_id = p_task order by id desc limit 1), 0);
begin
  insert into events (task_id, id, type, data)
  select p_task, v_last + n, p_type, data from unnest(p_data) with ordinality as e (data, n);
  perform pg_notify('butler_events', p_task || case when starts_with(p_type, 'task.') then ' status' else '' end);
end $$;

-- Writes one audit row and one event for each brake.
create function decide(a agent_spawn_records, p_step int, p_allowed boolean, p_brakes text[])
returns void language plpgsql as $$
declare
  v_events json[];
begin
  with decided as (
    insert into brake_decisions (task_id, agent_id, step, brake, allowed, "limit")
    select a.task_id, a.id, p_step, brake, p_allowed, case brake
      when 'depth' then b.max_depth
      when 'concurrency' then b.max_concurrent
      when 'rounds' then b.max_rounds
      when 'ping_pong' then b.max_ping_pong
      when 'agents' then b.max_agents
      when 'model_calls' then b.max_model_calls
      when 'tool_calls' then b.max_tool_calls
      when 'tokens' then b.max_tokens
      when 'cost' then b.max_cost_usd
      when 'time' then b.max_active_ms
      when 'daily_cost' then b.daily_cost_usd
      when 'daily_calls' then b.daily_model_calls
    end
    from task_budgets b, unnest(p_brakes) as brake
    where b.task_id = a.task_id
    returning brake, "limit"
  )
  select array_agg(json_build_object('agentId', a.id, 'step', p_step, 'brake', brake, 'allowed', p_allowed, 'limit', "limit"))
  into v_events from decided;
  perform emit(a.task_id, 'brake.decided', variadic v_events);
end $$;

create function latency_bounds() returns double precision[] language sql immutable as $$
  select '{0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600, Infinity}'::double precision[]
$$;

create function observe_latency(p_user uuid, p_metric text, p_label text, p_since timestamptz)
returns void language plpgsql as $$
declare
  v_seconds double precision := extract(epoch from clock_timestamp() - p_since);
begin
  insert into latency_buckets as l
  select p_user, p_metric, p_label, min(bound), 1, v_seconds from unnest(latency_bounds()) as bound where bound >= v_seconds
  on conflict (user_id, metric, label, upper_seconds)
  do update set count = l.count + 1, sum_seconds = l.sum_seconds + v_seconds;
end $$;
