create or replace function announce_agent(p_agent text) returns void language plpgsql as $$
begin
  perform emit(task_id, 'agent.started', json_build_object(
    'agentId', id, 'parentId', parent_id, 'assistant', assistant, 'depth', depth, 'instruction', instruction))
  from agent_spawn_records where id = p_agent;
end $$;
