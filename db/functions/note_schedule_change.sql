-- `due_at` is left alone, so that a schedule that one worker is writing to Temporal is not taken by another.
create or replace function note_schedule_change() returns trigger language plpgsql as $$
begin
  insert into unsynced_schedules as u (schedule_id, changes) values (coalesce(new.id, old.id), 1)
  on conflict (schedule_id) do update set changes = u.changes + 1;
  return null;
end $$;

drop trigger if exists note_schedule_change on schedules;
create trigger note_schedule_change after insert or delete or update of next_at on schedules
for each row execute function note_schedule_change();
