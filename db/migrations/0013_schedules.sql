create table schedules (
  id uuid primary key default gen_random_uuid(),
  seq bigint generated always as identity,
  user_id uuid not null references users,
  input json not null,
  cron text,
  at timestamptz,
  time_zone text not null,
  callback_url text,
  paused boolean not null default false,
  -- The one firing that may happen. Null while it is paused, and once a one-off has fired.
  next_at timestamptz,
  last_task_id uuid references tasks,
  -- The tool call that made it, and the task that last set it.
  call_key text unique,
  set_by uuid references tasks,
  created_at timestamptz not null default now(),
  check ((cron is null) <> (at is null))
);
create index on schedules (user_id, seq);
create index on schedules (next_at);
create index on schedules (set_by);

-- No foreign key: a task stays a scheduled one when its schedule is deleted.
alter table tasks add column schedule_id uuid;
create index waiting_scheduled_tasks on tasks (schedule_id) where status = 'waiting';
