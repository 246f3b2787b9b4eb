-- Steps, and the leases that keep two tries from working on one step at once.

create function open_step(a agent_spawn_records, p_run int, p_step int, p_kind text, p_input json)
returns void language plpgsql as $$
begin
  insert into steps (agent_id, step, task_id, run, kind, input) values (a.id, p_step, a.task_id, p_run, p_kind, p_input)
  on conflict do nothing;
  if found then
    perform emit(a.task_id, 'step.started', json_build_object('agentId', a.id, 'step', p_step, 'kind', p_kind));
  end if;
end $$;

-- Journals a result, once. The caller holds the task's lock and has checked who is writing.
create function close_step(p_agent text, p_step int, p_output json) returns void language plpgsql as $$
declare
  v_kind text;
begin
  update steps s set output = p_output, lease = null, run = t.run, ended_at = clock_timestamp()
  from tasks t
  where s.agent_id = p_agent and s.step = p_step and s.output is null and t.id = s.task_id
  returning s.kind into v_kind;
  if found then
    perform emit(task_of(p_agent), 'step.ended', json_build_object('agentId', p_agent, 'step', p_step, 'kind', v_kind));
  end if;
end $$;

-- Returns `claimed`, `done`, `busy` (another try is alive) or `no_slot`.
create function claim_step(f fence, p_step int, p_lease uuid, p_lease_ms int) returns text language plpgsql as $$
declare
  a agent_spawn_records := enter(f);
  s record;
begin
  select output is not null as done, lease, alive_at into s from steps where agent_id = a.id and step = p_step;
  if s.done then
    return 'done';
  elsif s.lease = p_lease then
    return 'claimed';
  -- While Postgres was down nobody could renew, so a lease also counts from its start.
  elsif s.lease is not null
    and greatest(s.alive_at, pg_postmaster_start_time()) > clock_timestamp() - p_lease_ms * interval '1 ms' then
    return 'busy';
  elsif not resume_agent(a, p_step) then
    return 'no_slot';
  end if;

  perform open_step(a, f.run, p_step, 'model', null);
  -- Not by the lease: a try may have given that up without settling.
  perform lose_attempt(id) from model_attempts where task_id = a.task_id and agent_id = a.id and step = p_step and outcome is null;
  update steps set lease = p_lease, alive_at = clock_timestamp(), run = f.run, crashes = crashes + (s.lease is not null)::int
  where agent_id = a.id and step = p_step;
  perform count_time(a.task_id);
  return 'claimed';
end $$;

-- Locks the task, and fails unless the try still has the step. A cancel that is under way doesn't
-- stop it: a result that was paid for is kept.
create function hold_lease(f fence, p_step int, p_lease uuid) returns void language plpgsql as $$
begin
  perform identify(f);
  if not exists (select from steps where agent_id = f.agent_id and step = p_step and (lease = p_lease or output is not null)) then
    raise sqlstate 'BT004' using message = 'Another try has taken over this step.';
  end if;
  perform count_time(task_of(f.agent_id));
end $$;

-- Says for each lease whether to go on (`ok`) or stop: `lost`, `cancelled` or `overdue`.
-- It skips locked rows and so never waits or deadlocks; they are renewed a moment later.
create function renew_leases(p_leases uuid[]) returns table (lease uuid, verdict text) language plpgsql as $$
begin
  update steps set alive_at = clock_timestamp()
  where (agent_id, step) in (select s.agent_id, s.step from steps s where s.lease = any (p_leases) for no key update skip locked);
  perform count_time(id) from (
    select t.id from tasks t where t.id in (select s.task_id from steps s where s.lease = any (p_leases))
    for no key update skip locked
  ) unlocked;
  return query
  select l, case
    when s.lease is null then 'lost'
    when t.cancel_requested_at is not null then 'cancelled'
    when b.active_ms >= b.max_active_ms * share_of(a) then 'overdue'
    else 'ok'
  end
  from unnest(p_leases) as l
  left join steps s on s.lease = l
  left join tasks t on t.id = s.task_id
  left join task_budgets b on b.task_id = s.task_id
  left join agent_spawn_records a on a.id = s.agent_id;
end $$;

-- The offset makes a repeated write a no-op, and an attempt that has been settled says nothing more.
create function stream_text(p_task uuid, p_attempt uuid, p_from int, p_to int, p_text json) returns void language plpgsql as $$
declare
  m record;
begin
  perform lock_task(p_task);
  update model_attempts set streamed_chars = p_to where id = p_attempt and streamed_chars = p_from and outcome is null
  returning agent_id, step into m;
  if found then
    perform emit(p_task, 'text.delta', json_build_object('agentId', m.agent_id, 'step', m.step, 'text', p_text));
  end if;
end $$;

create type model_step as (input json, output json, model text, rule text, session_summary json);

-- False if the step was finished already, perhaps by another try, whose reply then stands.
create function record_reply(f fence, p_step int, p_lease uuid, p bill, m model_step, out recorded boolean) language plpgsql as $$
begin
  perform hold_lease(f, p_step, p_lease);
  update steps set input = m.input, model = m.model, rule = m.rule where lease = p_lease;
  recorded := found;
  update tasks set summary = m.session_summary where id = task_of(f.agent_id) and m.session_summary is not null;
  perform close_step(f.agent_id, p_step, m.output);
  perform settle_attempt(task_of(f.agent_id), p_lease, p);
end $$;

create function record_stop(f fence, p_step int, p_lease uuid, p_output json) returns void language plpgsql as $$
begin
  perform hold_lease(f, p_step, p_lease);
  update steps set kind = 'stop' where lease = p_lease;
  perform close_step(f.agent_id, p_step, p_output);
end $$;

create function record_retry(f fence, p_step int, p_lease uuid, p_code text, p_message text) returns void language plpgsql as $$
begin
  perform identify(f);
  update steps set
    lease = null, failures = failures + (p_code = 'provider_unavailable')::int, overflows = overflows + (p_code = 'context_overflow')::int,
    failing_since = coalesce(failing_since, clock_timestamp()),
    without_opaque = without_opaque or p_code = 'stale_thinking'
  where lease = p_lease;
  if found then
    perform emit(task_of(f.agent_id), 'step.retrying', json_build_object(
      'agentId', f.agent_id, 'step', p_step, 'error', json_build_object('code', p_code, 'message', p_message)));
  end if;
end $$;
