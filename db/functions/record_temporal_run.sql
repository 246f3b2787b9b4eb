-- Records which Temporal run is the agent's own. The first one stays, which shuts out a reset.
create or replace function record_temporal_run(f fence) returns void language plpgsql as $$
begin
  perform lock_task(task_of(f.agent_id));
  update agent_spawn_records a set temporal_run_id = f.temporal_run_id
  from tasks t
  where a.id = f.agent_id and t.id = a.task_id and t.run = f.run and a.temporal_run_id is null;
  if found and f.agent_id = task_of(f.agent_id)::text then
    update task_runs set temporal_run_id = f.temporal_run_id where task_id = task_of(f.agent_id) and run = f.run;
  end if;
end $$;
