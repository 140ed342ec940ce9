SELECT b.auction, b.bidder, b.price, b.dateTime, s.value
FROM bid b JOIN side FOR SYSTEM_TIME AS OF proctime() AS s ON mod(b.auction, 10000) = s.key
