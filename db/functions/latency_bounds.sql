create or replace function latency_bounds() returns double precision[] language sql immutable as $$
  select '{0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600, Infinity}'::double precision[]
$$;
