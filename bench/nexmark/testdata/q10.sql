SELECT auction, bidder, price, dateTime, extra,
  date_format(dateTime, 'YYYY-MM-DD') AS day, date_format(dateTime, 'HH:mm') AS minute
FROM bid
