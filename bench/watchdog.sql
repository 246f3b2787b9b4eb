-- 100,000 sessions of two tasks each, over 90 days. The first 1,000 sessions' newer tasks are the interesting ones.
-- Foreign keys are not checked while loading, which is only quicker.
set local session_replication_role = replica;

create temporary table plan on commit drop as
select md5('session' || n)::uuid as session_id, md5(n || ' ' || turn)::uuid as id, n, turn, fate,
  (select id from users where name = 'local') as user_id,
  case when fate in ('live', 'stalled') then 'running' when fate = 'asking' then 'waiting'
    when fate in ('bad_key', 'provider_down') then 'failed' else 'completed' end as status,
  now() - case when fate = 'live' then interval '0' when turn = 2 and n <= 1000 then interval '10 min'
    else interval '1 hour' + n * interval '78 s' - turn * interval '1 min' end as at
from generate_series(1, 100000) n, generate_series(1, 2) turn, lateral (select case
  when turn = 1 then case when n % 25 = 0 then 'bad_key' else 'done' end
  when n <= 500 then 'live' when n <= 550 then 'stalled' when n <= 570 then 'asking' when n <= 590 then 'bad_key'
  when n <= 610 then 'provider_down' when n <= 630 then 'budget' when n <= 650 then 'broken' when n <= 1000 then 'promised'
  when n > 2000 and n % 50 = 0 then 'provider_down' when n % 20 = 1 then 'kept' else 'done' end as fate) f;

insert into sessions (id, user_id, title, created_at) select session_id, user_id, 'Plan the offsite', at from plan where turn = 1;

insert into tasks (id, session_id, user_id, status, run, input, metadata, interactive, limits, output, stopped_by, error_code, error_message, created_at, ended_at)
select id, session_id, user_id, status, 1, to_json(repeat('Plan the offsite. ', 5)), '{}', true,
  '{"roundScope": "session", "maxDepth": 2, "maxConcurrent": 5, "maxRounds": 3, "maxPingPong": 5, "maxRepeats": 3, "maxAgents": 20, "maxModelCalls": 100, "maxToolCalls": 200,
    "maxTokens": 1000000, "maxCostUsd": 5, "maxActiveTime": 3600000, "maxOutputTokens": 8000, "dailyCostUsd": 20, "dailyModelCalls": 2000}',
  case status when 'completed' then to_json(repeat('Here is the plan. ', 10)) end, case fate when 'budget' then 'cost' end,
  case status when 'failed' then fate end, case status when 'failed' then 'The provider refused.' end,
  at, case when status in ('completed', 'failed') then at end
from plan order by turn, n desc;

insert into task_runs (task_id, run, cause, temporal_run_id, started_at, ended_at)
select id, 1, 'start', id, at, case when status in ('completed', 'failed') then at end from plan;

insert into messages (session_id, task_id, role, content)
select session_id, id, role, to_json(repeat('Words. ', 15)) from plan, unnest('{user,assistant}'::text[]) role
where role = 'user' or status = 'completed';

insert into agent_spawn_records (id, task_id, kind, assistant, depth, status, waits_for, finished, created_at)
select id, id, 'root', 'butler', 0, status, case status when 'waiting' then 'person' end, status = 'completed', at from plan;
insert into agent_spawn_records (id, task_id, parent_id, kind, assistant, depth, status, finished, created_at)
select id || '.1-' || child, id, id, 'delegated', 'research', 1, 'running', false, at
from plan, generate_series(0, 2) child where status = 'running';

insert into steps (agent_id, step, task_id, run, kind, output, started_at, ended_at)
select a.id, step, a.task_id, 1, case step % 2 when 1 then 'model' else 'tool' end, to_json(repeat('Words. ', 15)), a.created_at, a.created_at
from agent_spawn_records a, generate_series(1, case a.status when 'running' then 20 else 3 end) step;

insert into requests (task_id, agent_id, step, kind, prompt, status, created_at, expires_at)
select id, id, 2, 'question', '"Which city?"', case fate when 'asking' then 'pending' else 'answered' end, at, at + interval '7 days'
from plan where fate = 'asking' or n % 10 = 3;

insert into promises (task_id, step, quote, within_ms, settled)
select id, 3, 'I will get back to you.', case fate when 'promised' then 86400000 else 0 end, fate = 'kept'
from plan where fate in ('broken', 'promised', 'kept');
