alter table routes add column settings json;
alter type quote add attribute max_output int;

-- The preset that a provider was made from. For an older row, its name or its address tells.
alter table providers add column preset text;
update providers set preset = case
  when name in ('anthropic', 'openai', 'gemini', 'xai', 'openrouter', 'groq', 'deepseek', 'mistral', 'ollama', 'llamacpp', 'lmstudio', 'vllm') then name
  when base_url = 'http://localhost:11434/v1' then 'ollama'
  when base_url = 'http://localhost:8000/v1' then 'vllm'
  when base_url = 'https://openrouter.ai/api/v1' then 'openrouter'
end;

-- An attempt is unpriced if it used tokens whose price nobody knew.
alter type bill add attribute unpriced boolean;
alter table model_attempts add column unpriced boolean not null default false;
alter table usage_totals add column unpriced_calls bigint not null default 0;

-- An older attempt counts if its tokens were charged nothing, unless its model is a free one.
update model_attempts set unpriced = true
where outcome <> 'lost' and charged_tokens > 0 and charged_usd = 0 and split_part(model, '/', 1) not in (
  select 'demo' union select name from providers where preset in ('ollama', 'llamacpp', 'lmstudio', 'vllm'));

update usage_totals u set unpriced_calls = n.calls from (
  select t.user_id, m.day, m.model, a.assistant, count(*) as calls
  from model_attempts m join tasks t on t.id = m.task_id join agent_spawn_records a on a.id = m.agent_id
  where m.unpriced group by 1, 2, 3, 4
) n where (u.user_id, u.day, u.model, u.assistant) = (n.user_id, n.day, n.model, n.assistant);
