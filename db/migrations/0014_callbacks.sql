-- In the clear, as signing needs it. Two random UUIDs hold 244 random bits.
alter table users add column callback_secret text not null
  default 'whsec_' || encode(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()), 'base64');

-- What has yet to be delivered. The id is the `webhook-id`.
create table callbacks (
  id uuid primary key default gen_random_uuid(),
  task_id uuid not null references tasks,
  -- The task as it was then, so that every try says the same.
  state json not null,
  created_at timestamptz not null default clock_timestamp(),
  due_at timestamptz not null default now(),
  failures int not null default 0
);
create index on callbacks (due_at);

create function queue_callback() returns trigger language plpgsql as $$
begin
  insert into callbacks (task_id, state)
  select t.id, json_build_object(
    'id', t.id, 'sessionId', t.session_id,
    'status', case new.type when 'request.opened' then 'waiting' else t.status end,
    'output', t.output, 'stoppedBy', t.stopped_by,
    'error', case when t.error_code is not null then json_build_object('code', t.error_code, 'message', t.error_message) end,
    'pending', (
      select coalesce(json_agg(json_build_object(
        'id', id, 'kind', kind, 'prompt', prompt, 'details', details,
        'expiresAt', to_char(expires_at at time zone 'utc', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')
      ) order by created_at), '[]')
      from requests where task_id = t.id and status = 'pending'
    ),
    'metadata', t.metadata)
  from tasks t where t.id = new.task_id and (t.callback_url is not null or t.schedule_id is not null);
  return null;
end $$;

-- Not `task.waiting`, which a second request of a task that already waits does not cause.
create trigger queue_callback after insert on events for each row
when (new.type in ('request.opened', 'task.completed', 'task.failed', 'task.cancelled'))
execute function queue_callback();
