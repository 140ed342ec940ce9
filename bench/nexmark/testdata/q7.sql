SELECT b.auction, b.price, b.bidder, b.dateTime, b.extra
FROM bid b JOIN (
  SELECT max(price) AS price, window_end AS until
  FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(dateTime), INTERVAL '10' SECOND))
  GROUP BY window_start, window_end) highest
WITHIN 10 SECONDS ON b.price = highest.price
WHERE b.dateTime BETWEEN highest.until - INTERVAL '10' SECOND AND highest.until
WITH (TIMESTAMP = 'dateTime')
