SELECT bidder, count(*) AS bids, window_start() / 1000000 AS since, window_end() / 1000000 AS until
FROM bid GROUP BY bidder, SessionWindow('10s')
WITH (TIMESTAMP = 'dateTime')
