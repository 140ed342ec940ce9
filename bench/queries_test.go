package bench

import "math"

const (
	eventTime = " WITH (TIMESTAMP='ts', TIMEUNIT='ms')"

	filter     = "SELECT deviceId, temperature FROM stream WHERE temperature > 25 AND status = 'ok'"
	arithmetic = `SELECT deviceId, temperature * 1.8 + 32 AS fahrenheit,
		CASE WHEN temperature > 30 THEN 'hot' WHEN temperature > 20 THEN 'warm' ELSE 'cold' END AS level FROM stream`
	previous  = "SELECT deviceId, temperature, lag(temperature) OVER (PARTITION BY deviceId) AS before FROM stream"
	tableJoin = "SELECT deviceId, temperature, m.room AS room FROM stream JOIN rooms m ON deviceId = m.deviceId"
	// Where devices take turns, StreamSQL skips to the next row whatever the query says.
	pattern = `SELECT * FROM stream MATCH_RECOGNIZE (PARTITION BY deviceId ORDER BY ts
		MEASURES LAST(A.deviceId) AS deviceId, max(A.temperature) AS peak AFTER MATCH SKIP TO NEXT ROW PATTERN (A{3}) DEFINE A AS temperature > 25)`
	streamJoin = `SELECT a.deviceId, a.temperature, b.humidity FROM a JOIN b WITHIN '500ms' ON a.deviceId = b.deviceId` + eventTime

	fiveAggregates = `SELECT deviceId, count(*) AS n, sum(humidity) AS humidity, avg(temperature) AS mean, min(temperature) AS low, max(temperature) AS high
		FROM stream GROUP BY deviceId, `
	tumbling   = fiveAggregates + "TumblingWindow('10s')" + eventTime
	longWindow = fiveAggregates + "TumblingWindow('1h')" + eventTime
	session    = fiveAggregates + "SessionWindow('5s')" + eventTime
	// StreamSQL leaves out the windows that begin before its first row, so only full ones are compared.
	sliding = fiveAggregates + "SlidingWindow('60s', '1s') HAVING n = 60" + eventTime
)

// contest is one query, and the rows that it is timed on.
type contest struct {
	name, sql string
	// floor is the goal, in multiples of StreamSQL's speed.
	floor float64
	// A round lasts a second, in which each device reports once. After so many rounds as a shift has, other devices take over.
	rounds, shift int
	byHand        func(out *handWriter) func(*handRow)
	// fromFile is set where the floor holds for the command too.
	fromFile bool
}

const forGood = math.MaxInt

var contests = []contest{
	{"filter", filter, 8, 200, forGood, filterByHand, true},
	{"arithmetic", arithmetic, 9, 20, forGood, arithmeticByHand, true}, // StreamSQL takes 0.2 s for each round
	{"lag", previous, 10, 200, forGood, previousByHand, true},
	{"tumbling", tumbling, 14, 200, forGood, tumblingByHand, true},
	{"table-join", tableJoin, 8, 200, forGood, tableJoinByHand, false},
	// Fed at full speed, StreamSQL runs one device's sessions together, so each device has only one.
	{"session", session, 12, 200, 20, sessionByHand, false},
	{"pattern", pattern, 6, 200, forGood, patternByHand, false},
	{"sliding", sliding, 50, 120, forGood, slidingByHand, false},
}
