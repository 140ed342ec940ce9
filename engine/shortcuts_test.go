package engine_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// A recorder takes each row the long way, so it shows what the shortcuts for ordinary rows must give.
func TestShortcutsChangeNothing(t *testing.T) {
	const numbers = "SELECT d, count(*) AS n, count(v) AS c, sum(v) AS s, avg(w) AS a, min(v) AS low, max(v) AS high"
	for i, sql := range []string{
		numbers + " FROM stream GROUP BY d, TumblingWindow('5s') WITH (TIMESTAMP='ts')",
		numbers + ", stddev(v) AS sd, last_value(w) AS l FROM stream WHERE w > 1 GROUP BY d, e, TumblingWindow('5s') WITH (TIMESTAMP='ts', ALLOWEDLATENESS='3s')",
		numbers + " FROM stream GROUP BY d, SlidingWindow('20s', '1s') WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS='2s', IDLETIMEOUT='3s')",
		numbers + " FROM stream GROUP BY d, SlidingWindow('2s', '5s') WITH (TIMESTAMP='ts', TIMEZONE='Asia/Kolkata')",
		numbers + " FROM stream GROUP BY d, SessionWindow('2s') WITH (TIMESTAMP='ts', TIMEUNIT='ms')",
		numbers + " FROM stream GROUP BY d, TumblingWindow('5s')",
		"SELECT sum(n) AS total FROM (" + numbers + " FROM stream GROUP BY d, TumblingWindow('2s')) GROUP BY TumblingWindow('6s') WITH (TIMESTAMP='ts')",
		"SELECT d, lag(v) OVER (PARTITION BY d) AS before FROM stream WITH (TIMESTAMP='ts')",
		"SELECT a.d, b.v FROM a LEFT JOIN b WITHIN '1s' ON a.d = b.d WITH (TIMESTAMP='ts')",
	} {
		t.Run(sql, func(t *testing.T) {
			query, random := compile(t, sql), rand.New(rand.NewPCG(uint64(i), 1))
			var events [2][]string
			sink := func(side int) engine.Sink {
				return engine.Sink{
					Result:    func(r engine.Result) { events[side] = append(events[side], r.String()) },
					WindowEnd: func() { events[side] = append(events[side], "end") },
					Reject:    func(r engine.Rejection) { events[side] = append(events[side], fmt.Sprint(r, string(r.Row))) },
				}
			}
			limits := engine.Limits{MaxKeys: 12}
			short, long := query.Start(sink(0), limits), query.Record(sink(1), limits)
			mostly := func(usual string, others ...string) string {
				if random.IntN(25) > 0 {
					return usual
				}
				return pick(random, others...)
			}
			now := epoch
			for n := range 2000 {
				now = now.Add(time.Duration(pick(random, 0, 0, 0, 30, 200)) * time.Millisecond)
				if n%300 == 299 {
					now = now.Add(8 * time.Second)
					state := engine.SourceState{CatchingUp: random.IntN(3) == 0}
					short.SetSourceState(now, state)
					long.SetSourceState(now, state)
				}
				at := now.UnixMilli() - random.Int64N(900)
				v := mostly(pick(random, fmt.Sprint(random.IntN(9)-4), fmt.Sprint(float64(random.IntN(90)-40)/10)), "null", "9007199254740993", "-0.0", "1e-9")
				if n > 1900 {
					v = mostly(v, `"text"`)
				}
				row := engine.Row{Stream: pick(random, "a", "b"), JSON: fmt.Appendf(nil, `{"d":%s,"e":%d,"ts":%s,"v":%s,"w":%d}`,
					mostly(fmt.Sprintf(`"d%d"`, random.IntN(4)), "7", "null", `""`, fmt.Sprintf(`"%0200d"`, 1), fmt.Sprintf(`"new%d"`, n)), random.IntN(2),
					mostly(fmt.Sprint(at), fmt.Sprint(at-7000), fmt.Sprint(at+1500), fmt.Sprint(at/1000), "null"), v, random.IntN(9))}
				short.Push(engine.Batch{Now: now, Rows: []engine.Row{row}})
				long.Take(now, row)
				if n%100 == 99 {
					var saved [2]bytes.Buffer
					require.NoError(t, short.Snapshot(&saved[0]))
					require.NoError(t, long.Snapshot(&saved[1]))
					require.Equal(t, events[1], events[0], "after row %d", n)
					require.Equal(t, saved[1].Bytes(), saved[0].Bytes(), "after row %d", n)
					events = [2][]string{}
				}
			}
			require.Positive(t, short.Stats().Out)
		})
	}
}
