WITH highest AS (
  SELECT max(price) AS price, window_start() / 1000000 AS since, window_end() / 1000000 AS until
  FROM bid GROUP BY TumblingWindow('10s'))
SELECT b.auction, b.price, b.bidder, b.dateTime, b.extra
FROM bid b JOIN highest h WITHIN 10 SECONDS ON b.price = h.price
WHERE b.dateTime >= h.since AND b.dateTime < h.until
WITH (TIMESTAMP = 'dateTime', MAXOUTOFORDERNESS = '0s')
