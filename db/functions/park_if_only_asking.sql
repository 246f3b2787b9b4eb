-- A turn's tool calls run side by side, so the agent waits for a person only once none of them is at work.
create or replace function park_if_only_asking(p_agent text) returns void language plpgsql as $$
begin
  perform park_agent(a, 'person') from agent_spawn_records a
  where a.id = p_agent and a.status in ('running', 'waiting')
    and exists (select from requests where agent_id = p_agent and status = 'pending')
    and not exists (select from steps where agent_id = p_agent and lease is not null);
end $$;
