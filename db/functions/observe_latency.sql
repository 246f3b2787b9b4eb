create or replace function observe_latency(p_user uuid, p_metric text, p_label text, p_since timestamptz)
returns void language plpgsql as $$
declare
  v_seconds double precision := extract(epoch from clock_timestamp() - p_since);
begin
  insert into latency_buckets as l
  select p_user, p_metric, p_label, min(bound), 1, v_seconds from unnest(latency_bounds()) as bound where bound >= v_seconds
  on conflict (user_id, metric, label, upper_seconds)
  do update set count = l.count + 1, sum_seconds = l.sum_seconds + v_seconds;
end $$;
