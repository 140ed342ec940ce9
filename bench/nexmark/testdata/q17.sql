SELECT auction, date_format(dateTime, 'yyyy-MM-dd') AS day,
  count(*) AS bids,
  count(*) FILTER (WHERE price < 10000) AS low_bids,
  count(*) FILTER (WHERE price BETWEEN 10000 AND 999999) AS middle_bids,
  count(*) FILTER (WHERE price >= 1000000) AS high_bids,
  min(price) AS lowest, max(price) AS highest, avg(price) AS mean, sum(price) AS total
FROM bid GROUP BY auction, date_format(dateTime, 'yyyy-MM-dd')
EMIT CHANGES
