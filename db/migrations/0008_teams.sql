alter table users
  add column role text not null default 'member' check (role in ('admin', 'member')),
  -- What an admin has set in place of the server's limits, as the settings spell them.
  add column limits json not null default '{}',
  add column time_zone text not null default 'UTC';
update users set role = 'admin' where name = 'local';

create table api_keys (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references users,
  -- SHA-256. A key is 256 random bits, so a slow hash would add nothing.
  hash text not null unique,
  created_at timestamptz not null default now(),
  revoked_at timestamptz
);
create index on api_keys (user_id);

create table providers (
  name text primary key,
  kind text not null check (kind in ('anthropic', 'openai', 'openai-compatible', 'gemini')),
  base_url text,
  -- The master key's fingerprint, and AES-256-GCM: see db/secrets.ts.
  sealed_key text,
  model text,
  created_at timestamptz not null default clock_timestamp()
);

-- Without a user, a route or an assistant is everyone's.
create table routes (
  id uuid primary key default gen_random_uuid(),
  user_id uuid references users,
  tier text check (tier in ('strong', 'cheap')),
  assistant text,
  models text[] not null check (cardinality(models) > 0),
  check ((tier is null) <> (assistant is null))
);
create unique index one_route_per_target on routes ((coalesce(user_id::text, '')), (coalesce(tier, '')), (coalesce(assistant, '')));

create table assistants (
  name text not null check (name <> 'butler'),
  user_id uuid references users,
  from_file boolean not null default false,
  definition json not null,
  -- Also in the definition; here for SQL to see which providers are in use.
  model text
);
create unique index one_assistant_per_name on assistants (name, (coalesce(user_id::text, '')), from_file);
