-- Whom to wake is read from the answers and the mail that are still unread.
alter table agent_spawn_records drop column wake_due;
alter table requests add column is_read boolean not null default true;
alter table requests alter column is_read set default false;
update requests q set is_read = false
where status = 'pending' or exists (select from steps where (agent_id, step) = (q.agent_id, q.step) and output is null);
create index unread_answers on requests (task_id) where status = 'answered' and not is_read;

alter table agent_spawn_records drop constraint agent_spawn_records_waits_for_check,
  add check (waits_for in ('slot', 'mail', 'children', 'seats', 'person'));
update agent_spawn_records set waits_for = 'seats' where depth = 0 and assistant = 'council' and waits_for = 'children';

drop function if exists admit_tool_calls, record_reply, adopt, identify, enter, decide, share_of;
