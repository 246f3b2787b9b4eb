-- Whatever a user, a model or a tool said is stored as `json`, the one type that takes NUL and lone
-- surrogates and keeps key order. Its operators (->, ->>) reject both, so SQL never looks inside it.

create table users (
  id uuid primary key default gen_random_uuid(),
  name text not null unique,
  created_at timestamptz not null default now()
);

-- The `concurrency` counter: a user's children at work, over all tasks and workers.
create table user_slots (
  user_id uuid primary key references users,
  running int not null default 0 check (running >= 0)
);

create table sessions (
  id uuid primary key default gen_random_uuid(),
  seq bigint generated always as identity,
  user_id uuid not null references users,
  title text not null,
  created_at timestamptz not null default now()
);
create index on sessions (user_id, seq);

-- The prompts and tool lists that a task started with. Tasks that started with the same ones share a row.
create table rosters (
  hash text primary key,
  body json not null
);

create table tasks (
  id uuid primary key default gen_random_uuid(),
  seq bigint generated always as identity,
  session_id uuid not null references sessions,
  user_id uuid not null references users,
  status text not null default 'queued'
    check (status in ('queued', 'running', 'waiting', 'completed', 'failed', 'cancelled')),
  run int not null default 0,
  input json not null,
  metadata json not null,
  interactive boolean not null,
  -- As the settings spell them, for tasks that this one causes. The brakes read task_budgets.
  limits json not null,
  -- The agent at its root, and what that agent's tools need to know.
  agent text not null default 'butler',
  context json,
  model text,
  roster_hash text references rosters,
  -- Each agent's models, chosen at the first step of the current run.
  routing json,
  output_schema json,
  callback_url text,
  -- The Butler's latest compaction, which stands for all earlier tasks of the session.
  summary json,
  output json,
  stopped_by text,
  error_code text,
  error_message text,
  cancel_requested_at timestamptz,
  created_at timestamptz not null default now(),
  ended_at timestamptz
);
create unique index one_active_task_per_session on tasks (session_id) where status in ('running', 'waiting');
create index queued_tasks on tasks (session_id, seq) where status = 'queued';
create index on tasks (session_id, seq);
create index on tasks (user_id, seq);
create index on tasks (user_id, status, seq);
create index summarised_tasks on tasks (session_id, seq) where summary is not null;
create index failed_tasks on tasks (ended_at) where status = 'failed';
create index stopped_tasks on tasks (ended_at) where stopped_by is not null;

create table task_runs (
  task_id uuid not null references tasks,
  run int not null,
  cause text not null,
  model text,
  temporal_run_id text,
  not_before timestamptz,
  outcome text check (outcome in ('completed', 'failed', 'cancelled', 'restarted')),
  error_code text,
  error_message text,
  started_at timestamptz not null default clock_timestamp(),
  ended_at timestamptz,
  primary key (task_id, run)
);
create index unstarted_runs on task_runs (started_at) where temporal_run_id is null and ended_at is null;

create table idempotency_keys (
  user_id uuid not null references users,
  key text not null,
  request_hash text not null,
  task_id uuid references tasks,
  primary key (user_id, key)
);

create table messages (
  id bigint generated always as identity primary key,
  session_id uuid not null references sessions,
  task_id uuid not null references tasks,
  role text not null check (role in ('user', 'assistant', 'system')),
  -- Set by Butler alone, so that no text of a user or a model can pass for one of these.
  marker text check (marker in ('recovery', 'follow_up')),
  -- Said elsewhere before its task, and handed in with it.
  imported boolean not null default false,
  content json not null,
  size int generated always as (length(content::text)) stored,
  created_at timestamptz not null default clock_timestamp()
);
create index on messages (task_id, id);

-- A task's limits, fixed when it is accepted, and its counters.
create table task_budgets (
  task_id uuid primary key references tasks,
  max_depth int not null check (max_depth between 0 and 5),
  max_concurrent int not null,
  max_rounds int not null,
  -- The session or the task, by `roundScope`.
  round_scope_id uuid not null,
  max_ping_pong int not null,
  max_agents int not null,
  max_model_calls int not null,
  max_tool_calls int not null,
  max_tokens bigint not null,
  max_cost_usd numeric not null,
  max_active_ms bigint not null,
  max_output_tokens int not null,
  daily_cost_usd numeric not null,
  daily_model_calls bigint not null,

  agents int not null default 0 check (agents <= max_agents),
  model_calls int not null default 0 check (model_calls <= max_model_calls),
  tool_calls int not null default 0 check (tool_calls <= max_tool_calls),
  -- No CHECK on these two: a provider may report more than was reserved, and that must be recorded.
  tokens bigint not null default 0,
  cost_usd numeric not null default 0,
  reserved_tokens bigint not null default 0 check (reserved_tokens >= 0),
  reserved_usd numeric not null default 0 check (reserved_usd >= 0),
  active_ms double precision not null default 0,
  time_counted_at timestamptz,
  -- The budget that refused the Butler. From then on no agent of the task calls a model.
  spent text
);

create table daily_budgets (
  user_id uuid not null references users,
  day date not null,
  model_calls bigint not null default 0,
  cost_usd numeric not null default 0,
  reserved_usd numeric not null default 0 check (reserved_usd >= 0),
  primary key (user_id, day)
);

-- Every agent. The Butler's id is its task's id; a child's is its parent's plus `.STEP-CALL`.
create table agent_spawn_records (
  id text primary key,
  seq bigint generated always as identity,
  task_id uuid not null references tasks,
  parent_id text references agent_spawn_records,
  -- The parent's tool call that started it.
  call_step int,
  kind text not null check (kind in ('root', 'delegated', 'spawned', 'seat')),
  assistant text not null,
  depth int not null check (depth between 0 and 5),
  instruction json,
  -- A child holds one of its user's slots exactly while it is `running`.
  status text not null check (status in ('running', 'waiting', 'completed', 'failed', 'cancelled')),
  waits_for text check (waits_for in ('slot', 'mail', 'children', 'person')),
  -- Set with whatever should wake it, so that a lost signal can be sent again.
  wake_due boolean not null default false,
  ping_pong_count int not null default 0,
  max_ping_pong_turns int not null default 0,
  -- The budget that refused it.
  stopped_by text,
  -- False for an agent that was only closed with its run: a replay starts that one again.
  finished boolean not null default false,
  report json,
  failure_code text,
  temporal_run_id text,
  created_at timestamptz not null default clock_timestamp(),
  -- When it last went on after a wait.
  resumed_at timestamptz,
  ended_at timestamptz,
  constraint ping_pong_within_limit check (ping_pong_count between 0 and max_ping_pong_turns),
  check ((parent_id is null) = (depth = 0)),
  check ((status = 'waiting') = (waits_for is not null))
);
create index on agent_spawn_records (task_id, seq);
create index live_agents on agent_spawn_records (task_id) where status in ('running', 'waiting');

create table round_counters (
  scope_id uuid not null,
  assistant text not null,
  used int not null default 0,
  primary key (scope_id, assistant)
);

-- For auditors, in plain text: NUL and lone surrogates read as U+FFFD. The journal has the exact words.
create table delegation_rounds (
  agent_id text primary key references agent_spawn_records,
  seq bigint generated always as identity,
  session_id uuid not null references sessions,
  task_id uuid not null references tasks,
  assistant text not null,
  round int not null,
  max_rounds int not null,
  instruction text not null,
  reply text,
  check (round between 1 and max_rounds)
);
create index on delegation_rounds (session_id, assistant, seq);

-- The journal.
create table steps (
  agent_id text not null references agent_spawn_records,
  step int not null,
  seq bigint generated always as identity,
  task_id uuid not null references tasks,
  run int not null,
  kind text not null check (kind in ('model', 'tool', 'mail', 'stop')),
  input json,
  -- Null until the step is done, and never changed afterwards.
  output json,
  refused_by text,
  model text,
  rule text,
  -- The try that is at work on the step, and when it last said so.
  lease uuid,
  alive_at timestamptz,
  -- When its model last wrote something.
  progress_at timestamptz,
  crashes int not null default 0,
  failures int not null default 0,
  failing_since timestamptz,
  overflows int not null default 0,
  -- The try that set going a tool that may not run twice.
  dispatched_by uuid,
  -- The provider rejected the earlier turns' thinking, so from this step on it is left out.
  without_opaque boolean not null default false,
  started_at timestamptz not null default clock_timestamp(),
  ended_at timestamptz,
  primary key (agent_id, step)
);
create index on steps (task_id, seq);
create index leased_steps on steps (lease) where lease is not null;

-- One request to a provider: the admission row of the budgets. Its id is the lease it ran under.
create table model_attempts (
  id uuid primary key,
  task_id uuid not null references tasks,
  agent_id text not null,
  step int not null,
  model text not null,
  day date not null,
  max_output_tokens int not null,
  capped_by text,
  reserved_tokens bigint not null,
  reserved_usd numeric not null,
  streamed_chars int not null default 0,
  -- `answered`, `lost`, or the code of its failure. Null while it is in flight.
  outcome text,
  charged_tokens bigint,
  charged_usd numeric,
  -- What the provider reported; zero if it reported nothing.
  input_tokens bigint not null default 0,
  output_tokens bigint not null default 0,
  cached_tokens bigint not null default 0,
  cost_usd numeric not null default 0,
  started_at timestamptz not null default clock_timestamp(),
  ended_at timestamptz
);
create index on model_attempts (task_id, agent_id, step);
create index on model_attempts (started_at);

create table mail (
  id bigint generated always as identity primary key,
  -- Null for the watchdog.
  from_agent text references agent_spawn_records,
  -- The `send_message` call; null for a final report, and 0 for the watchdog.
  from_step int,
  to_agent text not null references agent_spawn_records,
  body json not null,
  read_at_step int,
  created_at timestamptz not null default clock_timestamp(),
  unique (from_agent, from_step)
);
create index on mail (to_agent, id);

-- What an agent asks of a person.
create table requests (
  id uuid primary key default gen_random_uuid(),
  task_id uuid not null references tasks,
  agent_id text not null references agent_spawn_records,
  step int not null,
  kind text not null check (kind in ('question', 'approval')),
  prompt json not null,
  details json,
  status text not null default 'pending' check (status in ('pending', 'answered', 'expired', 'closed')),
  answer json,
  created_at timestamptz not null default clock_timestamp(),
  expires_at timestamptz not null,
  closed_at timestamptz,
  unique (agent_id, step)
);
create index pending_requests on requests (task_id) where status = 'pending';

create table brake_decisions (
  task_id uuid not null references tasks,
  id bigint generated always as identity,
  agent_id text not null,
  step int not null,
  brake text not null,
  allowed boolean not null,
  "limit" numeric not null,
  at timestamptz not null default clock_timestamp(),
  primary key (task_id, id)
);
create index refusals on brake_decisions (brake) where not allowed;

create table events (
  task_id uuid not null references tasks,
  id int not null,
  type text not null,
  data json not null,
  at timestamptz not null default clock_timestamp(),
  primary key (task_id, id)
);

-- Running totals, so that /metrics is the same from every process and reads few rows.
create table usage_totals (
  user_id uuid not null references users,
  day date not null,
  model text not null,
  assistant text not null,
  model_calls bigint not null,
  input_tokens bigint not null,
  output_tokens bigint not null,
  cached_tokens bigint not null,
  cost_usd numeric not null,
  primary key (user_id, day, model, assistant)
);

-- Per user, so that users never wait for each other's row.
create table latency_buckets (
  user_id uuid not null references users,
  metric text not null,
  label text not null,
  upper_seconds double precision not null,
  count bigint not null,
  sum_seconds double precision not null,
  primary key (user_id, metric, label, upper_seconds)
);

-- The watchdog's model calls are tasks of a user of its own, which gives them a budget of their own.
with built_in as (insert into users (name) values ('local'), ('watchdog') returning id)
insert into user_slots (user_id) select id from built_in;
