-- The update has no join, because each waiter would run it again while all the others queue.
create or replace function take_slot(p_task uuid) returns boolean language plpgsql as $$
declare
  v_user uuid := (select user_id from tasks where id = p_task);
  v_max int := (select max_concurrent from task_budgets where task_id = p_task);
begin
  update user_slots set running = running + 1 where user_id = v_user and running < v_max;
  return found;
end $$;
