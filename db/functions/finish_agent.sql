-- Ends the agent with the answer of its turn `p_turn`, unless children still run or mail is unread.
-- Then it opens a step that waits for them, and returns false.
create or replace function finish_agent(f fence, p_turn int, r report, p_truncated boolean)
returns boolean language plpgsql as $$
declare
  a agent_spawn_records;
begin
  if f.agent_id = task_of(f.agent_id)::text then
    perform lock_session_and_task(task_of(f.agent_id));
  end if;
  a := lock_active_agent(f);
  if exists (select from steps where agent_id = a.id and step = p_turn + 1)
     or exists (select from agent_spawn_records where task_id = a.task_id and parent_id = a.id and status in ('running', 'waiting'))
     or exists (select from mail where to_agent = a.id and read_at_step is null) then
    perform open_step(a, f.run, p_turn + 1, 'mail', null);
    return false;
  end if;
  if a.depth = 0 then
    update tasks set truncated = true where id = a.task_id and p_truncated;
    perform end_task(a.task_id, row('completed', r.body, null, null, null, false)::ending);
  else
    perform end_child(a.id, r);
  end if;
  return true;
end $$;
