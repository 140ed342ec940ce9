WITH arrivals AS (SELECT *, proctime() AS arrived FROM bid)
SELECT bidder, count(*) AS bids, window_start AS since, window_end AS until
FROM TABLE(TUMBLE(TABLE arrivals, DESCRIPTOR(arrived), INTERVAL '10' SECOND))
GROUP BY bidder, window_start, window_end
