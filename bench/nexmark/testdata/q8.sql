WITH joined AS (
  SELECT id, name, window_start AS since, window_end AS until
  FROM TABLE(TUMBLE(TABLE person, DESCRIPTOR(dateTime), INTERVAL '10' SECOND))
  GROUP BY id, name, window_start, window_end),
selling AS (
  SELECT seller, window_start AS since, window_end AS until
  FROM TABLE(TUMBLE(TABLE auction, DESCRIPTOR(dateTime), INTERVAL '10' SECOND))
  GROUP BY seller, window_start, window_end)
SELECT j.id, j.name, j.since
FROM joined j JOIN selling s ON j.id = s.seller AND j.since = s.since AND j.until = s.until
