WITH counts AS (
  SELECT auction, count(*) AS bids, window_start AS since, window_end AS until
  FROM TABLE(HOP(TABLE bid, DESCRIPTOR(dateTime), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
  GROUP BY auction, window_start, window_end),
most AS (SELECT max(bids) AS bids, since, until FROM counts GROUP BY since, until)
SELECT c.auction, c.bids
FROM counts c JOIN most m ON c.since = m.since AND c.until = m.until AND c.bids >= m.bids
