package bench

const (
	eventTime = " WITH (TIMESTAMP='ts', TIMEUNIT='ms')"

	filter   = "SELECT deviceId, temperature FROM stream WHERE temperature > 25 AND status = 'ok'"
	tumbling = `SELECT deviceId, count(*) AS n, sum(humidity) AS humidity, avg(temperature) AS mean, min(temperature) AS low, max(temperature) AS high
		FROM stream GROUP BY deviceId, TumblingWindow('10s')` + eventTime
)
