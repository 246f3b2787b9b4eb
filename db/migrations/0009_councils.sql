-- A council's record is its task's journal. This is the latest reading of it, so that a finished
-- meeting reads the same under every later version of the rules.
create table councils (
  task_id uuid primary key references tasks,
  view json not null,
  ballots json not null,
  documents json not null,
  -- The task whose Butler convened it.
  convened_by uuid unique references tasks,
  convened_at_step int
);
