WITH counts AS (
  SELECT auction, count(*) AS bids, window_end() AS until FROM bid GROUP BY auction, SlidingWindow('10s', '2s')),
most AS (
  SELECT until, max(bids) AS bids FROM counts GROUP BY until, TumblingWindow('2s'))
SELECT c.auction, c.bids FROM counts c JOIN most m WITHIN 1 SECOND ON c.until = m.until AND c.bids = m.bids
WITH (TIMESTAMP = 'dateTime', MAXOUTOFORDERNESS = '0s')
