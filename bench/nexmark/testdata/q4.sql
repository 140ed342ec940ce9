SELECT sold.category, avg(sold.price) AS mean
FROM (
  SELECT a.category, max(b.price) AS price
  FROM auction a, bid b WHERE a.id = b.auction AND b.dateTime BETWEEN a.dateTime AND a.expires
  GROUP BY a.id, a.category) sold
GROUP BY sold.category
EMIT CHANGES
