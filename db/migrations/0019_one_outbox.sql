-- What has yet to be delivered: a task's callback, or an alert for one channel.
alter table callbacks rename to outbox;
alter table outbox
  alter column task_id drop not null,
  alter column state drop not null,
  add column alert_id uuid references alerts,
  add column channel text,
  -- Until then, no other alert goes to this one's channel.
  add column blocks_channel_until timestamptz,
  add unique (alert_id, channel),
  add check ((task_id, state) is not null and (alert_id, channel) is null
    or (task_id, state) is null and (alert_id, channel) is not null);
drop index callbacks_due_at_idx;
create index on outbox (channel, due_at);

-- Their failures were counted under another back-off, so they start afresh.
insert into outbox (alert_id, channel) select alert_id, channel from alert_deliveries;
drop table alert_deliveries;

-- Functions are applied after all migrations, and a later migration may end a task before that.
do $$ begin
  execute replace(pg_get_functiondef('queue_callback'::regproc), 'into callbacks', 'into outbox');
end $$;

alter table alerts
  -- One alert about many tasks stands in for this one, which only its task's user sees.
  add column is_summarised boolean not null default false,
  -- Null until the channels have been told, of it or of its summary.
  alter column announced_at drop not null;

-- Schedules that Temporal may have wrong. No foreign key, as a deleted one is among them.
create table unsynced_schedules (
  schedule_id uuid primary key,
  -- Since it was last written to Temporal. With 0, it was Temporal that changed.
  changes int not null default 0,
  due_at timestamptz not null default now()
);
create index on unsynced_schedules (due_at);
