SELECT auction, bidder, price, channel, url, dateTime, extra
FROM (SELECT *, row_number() OVER (PARTITION BY bidder, auction ORDER BY dateTime DESC) AS age FROM bid)
WHERE age <= 1
WITH (TIMESTAMP = 'dateTime')
EMIT CHANGES
