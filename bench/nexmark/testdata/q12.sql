SELECT bidder, count(*) AS bids, window_start() / 1000000 AS since, window_end() / 1000000 AS until
FROM bid GROUP BY bidder, TumblingWindow('10s')
