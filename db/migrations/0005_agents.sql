-- The life of an agent, and the brakes that refuse it a child or a message:
-- depth, concurrency, rounds, ping_pong and agents.

-- The update has no join, because each waiter would run it again while all the others queue.
create function take_slot(p_task uuid) returns boolean language plpgsql as $$
declare
  v_user uuid := (select user_id from tasks where id = p_task);
  v_max int := (select max_concurrent from task_budgets where task_id = p_task);
begin
  update user_slots set running = running + 1 where user_id = v_user and running < v_max;
  return found;
end $$;

create function free_slots(p_task uuid, p_count int) returns void language plpgsql as $$
begin
  update user_slots set running = running - p_count where user_id = (select user_id from tasks where id = p_task);
end $$;

create function announce_agent(p_agent text) returns void language plpgsql as $$
begin
  perform emit(task_id, 'agent.started', json_build_object(
    'agentId', id, 'parentId', parent_id, 'assistant', assistant, 'depth', depth, 'instruction', instruction))
  from agent_spawn_records where id = p_agent;
end $$;

create type child as (id text, kind text, assistant text, instruction json, plain_instruction text);

-- Admits a child for the parent's tool call `p_step`. Returns the brake that refused it, or null.
create function admit_child(f fence, p_step int, c child) returns text language plpgsql as $$
declare
  a agent_spawn_records := enter(f);
  b task_budgets;
  v_brake text := (select refused_by from steps where agent_id = a.id and step = p_step);
  v_round int;
begin
  -- Under the task's lock, the same admission sent twice finds the first one's answer here.
  if v_brake is not null or exists (select from agent_spawn_records where id = c.id) then
    return v_brake;
  end if;
  select * into b from task_budgets where task_id = a.task_id;

  -- The block is a savepoint: a refusal gives back what the counters before it took.
  begin
    v_brake := 'depth';
    if a.depth + 1 > b.max_depth then raise sqlstate 'BT100'; end if;

    if c.kind = 'delegated' then
      v_brake := 'rounds';
      insert into round_counters (scope_id, assistant) values (b.round_scope_id, c.assistant) on conflict do nothing;
      update round_counters set used = used + 1
      where scope_id = b.round_scope_id and assistant = c.assistant and used < b.max_rounds
      returning used into v_round;
      if not found then raise sqlstate 'BT100'; end if;
    end if;

    v_brake := 'agents';
    update task_budgets set agents = agents + 1 where task_id = a.task_id and agents < max_agents;
    if not found then raise sqlstate 'BT100'; end if;

    insert into agent_spawn_records (id, task_id, parent_id, call_step, kind, assistant, depth, instruction, status, waits_for, max_ping_pong_turns)
    values (c.id, a.task_id, a.id, p_step, c.kind, c.assistant, a.depth + 1, c.instruction,
            case c.kind when 'seat' then 'waiting' else 'running' end, case c.kind when 'seat' then 'slot' end,
            case c.kind when 'spawned' then b.max_ping_pong else 0 end);
    insert into delegation_rounds (agent_id, session_id, task_id, assistant, round, max_rounds, instruction)
    select c.id, session_id, id, c.assistant, v_round, b.max_rounds, c.plain_instruction
    from tasks where id = a.task_id and c.kind = 'delegated';
    perform decide(a, p_step, true, case c.kind
      when 'delegated' then array['depth', 'rounds', 'agents', 'concurrency']
      when 'spawned' then array['depth', 'agents', 'concurrency'] else array['depth', 'agents'] end);
    perform announce_agent(c.id);

    -- Last, because all of a user's tasks queue on this row until the commit.
    -- A council's seat is not refused for want of a slot: it waits for one before it speaks.
    v_brake := 'concurrency';
    if not (case c.kind when 'seat' then b.max_concurrent > 0 else take_slot(a.task_id) end) then raise sqlstate 'BT100'; end if;
    return null;
  exception when sqlstate 'BT100' then
    perform refuse_step(a, p_step, v_brake);
    return v_brake;
  end;
end $$;

create function refuse_step(a agent_spawn_records, p_step int, p_brake text) returns void language plpgsql as $$
begin
  update steps set refused_by = p_brake where agent_id = a.id and step = p_step;
  perform decide(a, p_step, false, array[p_brake]);
end $$;

-- Returns `sent`, `refused` (by ping_pong) or `unreachable`.
create function send_message(f fence, p_step int, p_to text, p_body json) returns text language plpgsql as $$
declare
  a agent_spawn_records := enter(f);
  v_spawn text;
begin
  if exists (select from mail where from_agent = a.id and from_step = p_step) then
    return 'sent';
  elsif exists (select from steps where agent_id = a.id and step = p_step and refused_by is not null) then
    return 'refused';
  end if;
  select id into v_spawn from agent_spawn_records
  where task_id = a.task_id and kind = 'spawned' and status in ('running', 'waiting')
    and (id, parent_id) in ((a.id, p_to), (p_to, a.id));
  if not found then
    return 'unreachable';
  end if;
  update agent_spawn_records set ping_pong_count = ping_pong_count + 1
  where id = v_spawn and ping_pong_count < max_ping_pong_turns;
  if not found then
    perform refuse_step(a, p_step, 'ping_pong');
    return 'refused';
  end if;
  insert into mail (from_agent, from_step, to_agent, body) values (a.id, p_step, p_to, p_body);
  update agent_spawn_records set wake_due = true where id = p_to and waits_for in ('mail', 'children');
  perform decide(a, p_step, true, array['ping_pong']);
  return 'sent';
end $$;

-- A child that waits gives back its slot.
create function park_agent(a agent_spawn_records, p_for text) returns void language plpgsql as $$
begin
  update agent_spawn_records set status = 'waiting', waits_for = p_for, wake_due = false where id = a.id;
  if a.status = 'running' and a.depth > 0 then
    perform free_slots(a.task_id, 1);
  end if;
end $$;

-- A turn's tool calls run side by side, so the agent waits for a person only once none of them is at work.
create function park_if_only_asking(p_agent text) returns void language plpgsql as $$
begin
  perform park_agent(a, 'person') from agent_spawn_records a
  where a.id = p_agent and a.status in ('running', 'waiting')
    and exists (select from requests where agent_id = p_agent and status = 'pending')
    and not exists (select from steps where agent_id = p_agent and lease is not null);
end $$;

-- False if the agent has to go on waiting for a slot.
create function resume_agent(a agent_spawn_records, p_step int) returns boolean language plpgsql as $$
begin
  if a.status = 'running' then
    return true;
  elsif a.depth > 0 then
    if not take_slot(a.task_id) then
      return false;
    end if;
    perform decide(a, p_step, true, array['concurrency']);
  end if;
  update agent_spawn_records set status = 'running', waits_for = null, wake_due = false, resumed_at = clock_timestamp()
  where id = a.id;
  return true;
end $$;

-- Closes an agent and its live descendants, and gives back all that they hold.
create function close_agents(p_top text, p_status text, p_finished boolean, p_failed text default null)
returns void language plpgsql as $$
declare
  v_task uuid := task_of(p_top);
  v_ids text[];
  v_slots int;
begin
  select array_agg(id order by depth desc), count(*) filter (where status = 'running' and depth > 0) into v_ids, v_slots
  from agent_spawn_records
  where task_id = v_task and status in ('running', 'waiting') and (id = p_top or starts_with(id, p_top || '.'));
  update agent_spawn_records set
    status = case id when p_top then p_status when p_failed then 'failed' else 'cancelled' end,
    waits_for = null, wake_due = false, finished = p_finished, ended_at = clock_timestamp()
  where id = any (v_ids);
  perform emit(v_task, 'agent.ended', json_build_object('agentId', id, 'assistant', assistant, 'status', status))
  from unnest(v_ids) as id join agent_spawn_records using (id);
  update requests set status = 'closed' where task_id = v_task and status = 'pending' and agent_id = any (v_ids);
  if v_slots > 0 then
    perform free_slots(v_task, v_slots);
  end if;
  -- By day, so that two tasks that span midnight lock the daily budgets in the same order.
  perform lose_attempt(id) from (
    select id from model_attempts where task_id = v_task and agent_id = any (v_ids) and outcome is null order by day
  ) unsettled;
  update steps set lease = null where task_id = v_task and agent_id = any (v_ids) and lease is not null;
end $$;

create type report as (status text, body json, plain_body text);

-- Ends a child and delivers its report in one transaction, so that the report always arrives.
create function end_child(p_child text, r report, p_failure_code text default null) returns void language plpgsql as $$
declare
  c agent_spawn_records;
begin
  update agent_spawn_records set report = r.body, failure_code = p_failure_code
  where id = p_child and status in ('running', 'waiting') returning * into c;
  if not found then
    return;
  end if;
  if c.kind <> 'spawned' then
    update delegation_rounds set reply = r.plain_body where agent_id = c.id;
    perform close_step(c.parent_id, c.call_step, json_build_object('text', r.body, 'isError', r.status <> 'completed'));
  else
    insert into mail (from_agent, to_agent, body) values (c.id, c.parent_id, r.body);
  end if;
  perform close_agents(c.id, r.status, true);
  perform refresh_waiting(c.task_id);
end $$;

-- Ends the agent with the answer of its turn `p_turn`, unless children still run or mail is unread.
-- Then it opens a step that waits for them, and returns false.
create function finish_agent(f fence, p_turn int, r report) returns boolean language plpgsql as $$
declare
  a agent_spawn_records;
begin
  if f.agent_id = task_of(f.agent_id)::text then
    perform lock_session_and_task(task_of(f.agent_id));
  end if;
  a := enter(f);
  if exists (select from steps where agent_id = a.id and step = p_turn + 1)
     or exists (select from agent_spawn_records where task_id = a.task_id and parent_id = a.id and status in ('running', 'waiting'))
     or exists (select from mail where to_agent = a.id and read_at_step is null) then
    perform open_step(a, f.run, p_turn + 1, 'mail', null);
    return false;
  end if;
  if a.depth = 0 then
    perform end_task(a.task_id, row('completed', r.body, null, null, null, false)::ending);
  else
    perform end_child(a.id, r);
  end if;
  return true;
end $$;
