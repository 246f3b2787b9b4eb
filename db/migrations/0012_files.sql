create table files (
  id uuid primary key default gen_random_uuid(),
  seq bigint generated always as identity,
  user_id uuid not null references users,
  name text not null,
  media_type text not null,
  source text not null check (source in ('upload', 'agent')),
  content bytea not null,
  -- In UTF-8, for a file whose content is not itself text.
  extracted bytea,
  created_at timestamptz not null default now()
);
create index on files (user_id, seq);
-- Uncompressed, so that a page is read without all that comes before it.
alter table files alter content set storage external, alter extracted set storage external;

-- All that a session's agents can reach. An upload may be in many sessions.
create table session_files (
  session_id uuid not null references sessions,
  name text not null,
  file_id uuid not null references files on delete cascade,
  primary key (session_id, name),
  unique (file_id, session_id)
);
