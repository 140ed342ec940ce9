SELECT a.id, a.itemName, a.description, a.initialBid, a.reserve, a.dateTime, a.expires, a.seller, a.category, a.extra,
  arg_max(b.bidder, b.price) AS bidder, max(b.price) AS price,
  arg_max(b.dateTime, b.price) AS bidTime, arg_max(b.extra, b.price) AS bidExtra
FROM auction a JOIN bid b WITHIN 10 SECONDS ON a.id = b.auction
WHERE b.dateTime BETWEEN a.dateTime AND a.expires
GROUP BY a.id, SessionWindow('10s')
WITH (TIMESTAMP = 'dateTime', MAXOUTOFORDERNESS = '0s')
