create or replace function free_slots(p_task uuid, p_count int) returns void language plpgsql as $$
begin
  update user_slots set running = running - p_count where user_id = (select user_id from tasks where id = p_task);
end $$;
