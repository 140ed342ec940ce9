package bench

import "testing"

func TestWeirAgreesWithStreamSQLWhereThatIsRight(t *testing.T) {
	rows := readings(310, 10)
	for _, sql := range []string{
		filter,
		"SELECT * FROM stream WHERE humidity >= 50 OR status = 'fault'",
		"SELECT deviceId, temperature * 1.8 + 32 AS f, (pressure - 1000) / 4 AS p FROM stream",
		"SELECT CASE WHEN temperature > 30 THEN 'hot' WHEN temperature > 20 THEN 'warm' ELSE 'cold' END AS level FROM stream",
		"SELECT deviceId FROM stream WHERE deviceId LIKE 'dev-%7' AND status IS NOT NULL",
		"SELECT abs(temperature - 25) AS a, round(temperature, 1) AS r, floor(humidity) AS f, ceil(humidity) AS c, sign(temperature - 25) AS s FROM stream",
		"SELECT sqrt(pressure) AS q, power(battery, 2) AS p, ln(humidity) AS l, mod(battery, 7) AS m, bitand(battery, 12) AS b FROM stream",
		"SELECT upper(status) AS u, lower(site) AS l, concat(site, '/', deviceId) AS c, length(status) AS n, substring(deviceId, 2, 4) AS s FROM stream",
		"SELECT lpad(status, 8, '*') AS l, rpad(status, 7, 'ab') AS r, replace(deviceId, '0', 'o') AS p, indexof(status, 'a') AS i, split(site, '-') AS s FROM stream",
		"SELECT md5(deviceId) AS h, regexp_replace(site, '[0-9]', 'n') AS r, regexp_substring(deviceId, '[1-9]+') AS s, startswith(status, 'o') AS o FROM stream",
		"SELECT coalesce(absent, status) AS c, greatest(humidity, battery) AS g, least(humidity, battery) AS l, cast(temperature, 'int') AS i FROM stream",
		"SELECT date_format('2025-03-04 05:06:07', 'DD/MM/YYYY HH:mm:ss') AS f, date_diff('2025-03-04', '2025-01-01', 'day') AS d, from_unixtime(battery) AS u FROM stream",
		"SELECT lag(status) OVER (PARTITION BY deviceId) AS s, acc_sum(battery) OVER (PARTITION BY site) AS b, acc_max(humidity) AS h, latest(ts) AS t FROM stream",
		"SELECT deviceId, status FROM stream WHERE had_changed(true, status) OVER (PARTITION BY deviceId)",
		"SELECT changed_cols('c_', true, status, online) FROM stream",
		tumbling,
		"SELECT site, var(humidity) AS v, vars(humidity) AS s, median(battery) AS m, percentile(battery, 0.9) AS p FROM stream GROUP BY site, TumblingWindow('10s')" + eventTime,
		"SELECT deviceId, first_value(status) AS f, last_value(status) AS l, collect(battery) AS c, merge_agg(status) AS m, deduplicate(status) AS d FROM stream GROUP BY deviceId, TumblingWindow('5s')" + eventTime,
		"SELECT status, max(battery) - min(battery) AS spread, count(*) AS n FROM stream GROUP BY status, TumblingWindow('10s') HAVING n > 20" + eventTime,
		"SELECT deviceId, sum(battery) AS s FROM stream WHERE online = true GROUP BY deviceId, CountingWindow(4)",
		"SELECT deviceId, count(*) AS n, max(temperature) AS hottest FROM stream GROUP BY deviceId, GLOBAL WINDOW TRIGGER WHEN max(temperature) > 33",
	} {
		t.Run(sql, func(t *testing.T) { requireAgreement(t, sql, rows, startStreamSQL) })
	}
}

func TestTheContestantsAgree(t *testing.T) {
	for _, c := range contests {
		t.Run(c.name, func(t *testing.T) { requireAgreement(t, c.sql, c.readings(3), byHand(c.byHand), startStreamSQL) })
	}
	requireAgreement(t, streamJoin, pairedReadings(3), byHand(streamJoinByHand))
}
