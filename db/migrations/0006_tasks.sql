-- The moves of a task. Callers hold the session's lock and the task's, in that order.

create function begin_run(p_task uuid, p_cause text) returns void language plpgsql as $$
declare
  t record;
begin
  update tasks set
    status = 'running', run = run + 1, routing = null, error_code = null, error_message = null,
    cancel_requested_at = null, ended_at = null
  where id = p_task returning run, model, agent into t;
  insert into task_runs (task_id, run, cause, model) values (p_task, t.run, p_cause, t.model);
  perform emit(p_task, 'task.started', json_build_object('run', t.run, 'cause', p_cause));

  if t.run = 1 then
    insert into agent_spawn_records (id, task_id, kind, assistant, depth, status) values (p_task, p_task, 'root', t.agent, 0, 'running');
  else
    -- Unfinished agents start again, and each child takes a slot again before its first live step.
    update agent_spawn_records set status = 'waiting', waits_for = 'slot', temporal_run_id = null, ended_at = null
    where task_id = p_task and not finished;
    update steps set crashes = 0, failures = 0, overflows = 0, failing_since = null where task_id = p_task and output is null;
    update task_budgets set time_counted_at = null where task_id = p_task;
  end if;
  perform announce_agent(id) from (select id from agent_spawn_records where task_id = p_task and not finished order by seq) a;
end $$;

-- Starts the oldest queued task of a session that has no active one.
create function promote_next(p_session uuid) returns void language plpgsql as $$
declare
  v_next uuid;
begin
  if not exists (select from tasks where session_id = p_session and status in ('running', 'waiting')) then
    select id into v_next from tasks where session_id = p_session and status = 'queued' order by seq limit 1 for no key update;
    if found then
      perform begin_run(v_next, 'start');
    end if;
  end if;
end $$;

-- A task is `waiting` exactly while it has a pending request.
create function refresh_waiting(p_task uuid) returns void language plpgsql as $$
declare
  v_status text := case when exists (select from requests where task_id = p_task and status = 'pending') then 'waiting' else 'running' end;
begin
  update tasks set status = v_status where id = p_task and status in ('running', 'waiting') and status <> v_status;
  if found then
    update task_budgets set time_counted_at = null where task_id = p_task;
    perform emit(p_task, case v_status when 'waiting' then 'task.waiting' else 'task.resumed' end, '{}'::json);
  end if;
end $$;

create type ending as (
  status text, output json, error_code text, error_message text, failed_agent text, holds_queue boolean
);

create function close_run(p_task uuid, p_outcome text, e ending) returns void language plpgsql as $$
begin
  perform close_agents(p_task::text, e.status, e.status = 'completed', e.failed_agent);
  update task_runs set outcome = p_outcome, error_code = e.error_code, error_message = e.error_message, ended_at = clock_timestamp()
  where task_id = p_task and ended_at is null;
end $$;

-- The first ending wins. Once a cancel has been asked for, it is the only one possible.
create function end_task(p_task uuid, e ending) returns void language plpgsql as $$
declare
  t record;
begin
  select status, session_id, user_id, stopped_by, created_at, cancel_requested_at into t from tasks where id = p_task;
  if t.status not in ('queued', 'running', 'waiting') then
    return;
  elsif t.cancel_requested_at is not null then
    e := row('cancelled', null, null, null, null, false);
  end if;
  perform close_run(p_task, e.status, e);
  update tasks set status = e.status, output = e.output, error_code = e.error_code, error_message = e.error_message, ended_at = clock_timestamp()
  where id = p_task;
  if e.output is not null then
    insert into messages (session_id, task_id, role, content) values (t.session_id, p_task, 'assistant', e.output);
  end if;
  perform emit(p_task, 'task.' || e.status, case e.status
    when 'completed' then json_build_object('output', e.output, 'stoppedBy', t.stopped_by)
    when 'failed' then json_build_object('error', json_build_object('code', e.error_code, 'message', e.error_message))
    else '{}'::json
  end);
  if t.status <> 'queued' and not e.holds_queue then
    perform promote_next(t.session_id);
  end if;
  perform observe_latency(t.user_id, 'task', e.status, t.created_at);
end $$;

-- Swaps an active task's run for a new one, without the task ever showing as ended.
create function restart_task(p_task uuid, p_code text, p_message text) returns void language plpgsql as $$
declare
  e ending := row('cancelled', null, p_code, p_message, null, false);
begin
  if (select cancel_requested_at is not null from tasks where id = p_task) then
    perform end_task(p_task, e);
  elsif (select status in ('running', 'waiting') from tasks where id = p_task) then
    perform close_run(p_task, 'restarted', e);
    perform begin_run(p_task, 'restart');
  end if;
end $$;
