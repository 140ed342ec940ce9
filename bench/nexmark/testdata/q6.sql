WITH offers AS (
  SELECT a.seller, b.price, b.dateTime,
    row_number() OVER (PARTITION BY a.id, a.seller ORDER BY b.price DESC, b.dateTime) AS place
  FROM auction a, bid b WHERE a.id = b.auction AND b.dateTime BETWEEN a.dateTime AND a.expires),
sales AS (
  SELECT seller, price, row_number() OVER (PARTITION BY seller ORDER BY dateTime DESC) AS age
  FROM offers WHERE place <= 1)
SELECT seller, avg(price) AS mean FROM sales WHERE age <= 10 GROUP BY seller
EMIT CHANGES
