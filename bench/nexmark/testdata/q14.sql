SELECT auction, bidder, CAST(0.908 * price AS DECIMAL(23, 3)) AS price,
  CASE WHEN hour(dateTime) BETWEEN 8 AND 18 THEN 'dayTime'
       WHEN hour(dateTime) NOT BETWEEN 7 AND 19 THEN 'nightTime'
       ELSE 'otherTime' END AS timeOfDay,
  dateTime, extra, count_letter(extra, 'c') AS cs
FROM bid WHERE 0.908 * price > 1000000 AND 0.908 * price < 50000000
