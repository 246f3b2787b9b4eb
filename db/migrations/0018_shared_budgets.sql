-- The task whose budget this one spends beside its own: the first of a chain of follow-ups and councils.
-- A task from before this column keeps the budget that it was accepted with.
alter table tasks add column paid_by uuid references tasks;
create index paid_tasks on tasks (paid_by) where paid_by is not null;

-- How far the current run has brought the meeting. A new run builds it again from the journal.
alter table councils add column progress json;
