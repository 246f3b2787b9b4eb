-- The rows of task_budgets that a task spends from: its own, and that of the task that pays for it.
create or replace function budgets_of(p_task uuid) returns uuid[] language plpgsql stable as $$
begin
  return (select array_remove(array[id, paid_by], null) from tasks where id = p_task);
end $$;
