WITH joined AS (SELECT id, name, window_start() AS since FROM person GROUP BY id, name, TumblingWindow('10s')),
selling AS (SELECT seller, window_start() AS since FROM auction GROUP BY seller, TumblingWindow('10s'))
SELECT j.id, j.name, j.since / 1000000 AS since
FROM joined j JOIN selling s WITHIN 1 SECOND ON j.id = s.seller AND j.since = s.since
WITH (TIMESTAMP = 'dateTime', MAXOUTOFORDERNESS = '0s')
