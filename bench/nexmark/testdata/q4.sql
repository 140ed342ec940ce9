WITH sold AS (
  SELECT a.category, max(b.price) AS price
  FROM auction a JOIN bid b WITHIN 10 SECONDS ON a.id = b.auction
  WHERE b.dateTime BETWEEN a.dateTime AND a.expires
  GROUP BY a.id, a.category, SessionWindow('10s'))
SELECT category, avg(price) OVER (PARTITION BY category) AS mean FROM sold
WITH (TIMESTAMP = 'dateTime', MAXOUTOFORDERNESS = '0s')
