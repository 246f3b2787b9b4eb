create table memories (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references users,
  key text not null,
  text text not null,
  updated_at timestamptz not null default clock_timestamp(),
  unique (user_id, key)
);
