-- Every API and worker process, from its start to its last sign of life.
create table processes (
  id uuid primary key,
  host text not null,
  roles text[] not null,
  started_at timestamptz not null default now(),
  seen_at timestamptz not null default now(),
  stopped boolean not null default false
);

-- L2's row is its HEARTBEAT_OK. Before its first pass, its silence counts from when it was scheduled.
create table watchdog_passes (
  layer text primary key,
  result text,
  at timestamptz not null default now(),
  -- When it last ran again after missing passes.
  resumed_at timestamptz
);
insert into watchdog_passes (layer) values ('l1'), ('l2'), ('l3');

create table alerts (
  id uuid primary key default gen_random_uuid(),
  seq bigint generated always as identity,
  kind text not null,
  subject text not null,
  -- SHA-1 of kind and subject.
  signature text not null,
  message text not null,
  task_id uuid references tasks,
  diagnostics json not null,
  created_at timestamptz not null default now(),
  announced_at timestamptz not null default now(),
  resolved_at timestamptz
);
create index on alerts (signature, seq);
create index on alerts (seq);
create index open_alerts on alerts (kind) where resolved_at is null;

-- What has yet to reach a channel.
create table alert_deliveries (
  alert_id uuid not null references alerts,
  channel text not null,
  due_at timestamptz not null default now(),
  failures int not null default 0,
  primary key (alert_id, channel)
);

-- A task's answer that promised more.
create table promises (
  task_id uuid primary key references tasks,
  step int not null,
  quote text not null,
  within_ms bigint not null,
  follow_up_id uuid unique references tasks,
  settled boolean not null default false
);
create index open_promises on promises (task_id) where not settled;

-- The error log, with ids and numbers taken out.
create table error_patterns (
  pattern text primary key,
  count bigint not null,
  first_at timestamptz not null default now(),
  reported boolean not null default false
);

-- When an agent last got anywhere. A tool that is at work counts, as its own time-out will end it.
create function progress_of(a agent_spawn_records) returns timestamptz language sql stable as $$
  select greatest(
    a.created_at,
    (select greatest(r.started_at, r.not_before) from task_runs r where r.task_id = a.task_id order by run desc limit 1),
    (select max(greatest(s.ended_at, s.progress_at, case when s.kind = 'tool' then s.alive_at end)) from steps s where s.agent_id = a.id),
    (select max(c.ended_at) from agent_spawn_records c where c.task_id = a.task_id and c.parent_id = a.id),
    (select max(q.closed_at) from requests q where q.agent_id = a.id),
    a.resumed_at
  )
$$;

-- The tasks of people. The watchdog does not watch its own.
create view watched_tasks as
select t.*, not exists (select from tasks n where n.session_id = t.session_id and n.seq > t.seq and n.run > 0) as is_newest
from tasks t where t.user_id <> (select id from users where name = 'watchdog');
