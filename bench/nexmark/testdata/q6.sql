WITH sold AS (
  SELECT a.seller, max(b.price) AS price
  FROM auction a JOIN bid b WITHIN 10 SECONDS ON a.id = b.auction
  WHERE b.dateTime BETWEEN a.dateTime AND a.expires
  GROUP BY a.id, a.seller, SessionWindow('10s'))
SELECT seller, avg(price) OVER (PARTITION BY seller ROWS 9 PRECEDING) AS mean FROM sold
WITH (TIMESTAMP = 'dateTime', MAXOUTOFORDERNESS = '0s')
