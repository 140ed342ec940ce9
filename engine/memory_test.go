package engine_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // a sync.Pool lets go only at the second
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// meter runs a query over devices that report in rounds, ten seconds apart, and measures its heap.
type meter struct {
	pipeline *engine.Pipeline
	random   *rand.Rand
	now      time.Time
	row      []engine.Row
	before   int64
}

func newMeter(t *testing.T, sql string) *meter {
	t.Helper()
	onOneGoroutine(t)
	m := &meter{random: rand.New(rand.NewPCG(1, 1)), now: epoch, row: make([]engine.Row, 1)}
	m.pipeline = compile(t, sql).Start(engine.Sink{Reject: func(r engine.Rejection) { t.Error(r) }}, engine.Limits{})
	m.before = liveHeap()
	return m
}

func (m *meter) run(devices, rounds int) {
	for range rounds {
		m.now = m.now.Add(10 * time.Second)
		for id := range devices {
			m.row[0].JSON = fmt.Appendf(m.row[0].JSON[:0], `{"id":"device-%05d","ts":%d,"v":%.2f,"s":"state-%d"}`, id, m.now.UnixMilli(), 100*m.random.Float64(), m.random.IntN(1000))
			m.pipeline.Push(engine.Batch{Now: m.now, Rows: m.row})
		}
	}
}

func (m *meter) heap() int64 {
	heap := liveHeap() - m.before
	runtime.KeepAlive(m)
	return heap
}

const fiveAggregates = "SELECT id, count(*), sum(v), avg(v), min(v), max(v) FROM s GROUP BY id, "

func TestTheChargeIsCloseToTheLiveHeap(t *testing.T) {
	daily := func(aggregates string) string {
		return "SELECT id, " + aggregates + " FROM s GROUP BY id, TumblingWindow('1d')"
	}
	const latest = "SELECT id, last_value(v) AS v, last_value(s) AS s FROM s GROUP BY id"
	pattern := func(rest string) string {
		return "SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY id ORDER BY ts " + rest + ")"
	}
	for _, c := range []struct {
		sql             string
		devices, rounds int
	}{
		{daily("count(*)"), 10_000, 1},
		{fiveAggregates + "TumblingWindow('1m')", 10_000, 8},
		{fiveAggregates + "TumblingWindow('20s') WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS='1m')", 5000, 12},
		{fiveAggregates + "TumblingWindow('1m') WITH (TIMESTAMP='ts', WATERMARK='per_key')", 10_000, 8},
		{fiveAggregates + "TumblingWindow('1m') WITH (FILL='empty', EMITEVERY='20s')", 10_000, 8},
		{daily("last_value(s), arg_max(s, v), stddev(v)"), 10_000, 3},
		{daily("nth_value(s, 3)"), 10_000, 4},
		{daily("median(v)"), 1000, 100},
		{daily("median(v)"), 10_000, 3},
		{daily("collect(s)"), 1000, 70},
		{daily("count(DISTINCT s)"), 1000, 70},
		{daily("count(DISTINCT s)"), 5000, 3},
		{daily("approx_count_distinct(s), approx_percentile(v, 0.5)"), 500, 100},
		{daily("time_weighted_avg(v)"), 3000, 20},
		{fiveAggregates + "SessionWindow('1m')", 10_000, 2},
		{fiveAggregates + "CountingWindow(10)", 10_000, 2},
		{fiveAggregates + "SlidingWindow('30s', '10s')", 5000, 10},
		{fiveAggregates + "SlidingWindow('100s', '10s')", 2000, 25},
		{fiveAggregates + "SlidingWindow('10m', '10s')", 500, 130},
		{fiveAggregates + "SlidingWindow('1h', '1s') HAVING false", 100, 100},
		{"SELECT id, last_value(s), max(s) FROM s GROUP BY id, SlidingWindow('10m', '10s')", 500, 130},
		{"SELECT id, median(v) FROM s GROUP BY id, SlidingWindow('5m', '30s')", 500, 70},
		{"SELECT id, time_weighted_avg(v) FROM s GROUP BY id, SlidingWindow('10m', '10s')", 300, 130},
		{"SELECT DISTINCT id FROM s", 20_000, 1},
		{"SELECT a.v, b.s FROM s a JOIN s b WITHIN 5 SECONDS ON a.id = b.id", 10_000, 3},
		{"SELECT a.v, b.s FROM s a JOIN s b WITHIN 5 MINUTES ON a.id = b.id AND a.v > 200", 300, 70},
		{"SELECT a.v, b.* FROM s a JOIN s b WITHIN 25 SECONDS ON a.id = b.id", 3000, 8},
		{"SELECT a.v, held_for(b.v > 1) FROM s a LEFT JOIN s b WITHIN 35 SECONDS ON a.id = b.id", 1000, 9},
		{"SELECT lag(v) OVER (PARTITION BY id) FROM s", 20_000, 2},
		{"SELECT lag(s, 5) OVER (PARTITION BY id), rate(v) OVER (PARTITION BY id) FROM s", 10_000, 8},
		{"SELECT acc_sum(v) OVER (PARTITION BY id), count(*) OVER (PARTITION BY id) FROM s", 10_000, 2},
		{"SELECT avg(v) OVER (PARTITION BY id ROWS 20 PRECEDING) FROM s", 2000, 50},
		{"SELECT max(v) OVER (PARTITION BY id ROWS 2 PRECEDING) FROM s", 10_000, 8},
		{"SELECT median(v) OVER (PARTITION BY id RANGE '100s' PRECEDING) FROM s", 2000, 30},
		{latest + " EMIT CHANGES", 10_000, 3},
		{"SELECT * FROM s QUALIFY row_number() OVER (PARTITION BY id ORDER BY ts DESC) = 1 EMIT CHANGES", 10_000, 3},
		{"SELECT id, v, rank() OVER (PARTITION BY id ORDER BY v DESC) AS r FROM s QUALIFY r <= 10 EMIT CHANGES", 1000, 30},
		{"SELECT id, v FROM (" + latest + ") ORDER BY v LIMIT 10 EMIT CHANGES", 10_000, 3},
		{"SELECT s, count(*), max(v), avg(v) FROM (" + latest + ") GROUP BY s EMIT CHANGES", 10_000, 3},
		{"SELECT s, cardinality(collect(id)) FROM (" + latest + ") GROUP BY s EMIT CHANGES", 10_000, 3},
		{"SELECT median(v), count(DISTINCT id) FROM (" + latest + ") EMIT CHANGES", 10_000, 3},
		{"SELECT a.id, a.v, b.s FROM (" + latest + ") a JOIN (" + latest + ") b ON a.id = b.id EMIT CHANGES", 10_000, 3},
		{"SELECT a.v, b.s FROM s a LEFT JOIN s b ON a.id = b.id AND a.v > 200 EMIT CHANGES", 1000, 10},
		{pattern("MEASURES max(v) AS m PATTERN (A{3})"), 10_000, 2},
		{pattern("MEASURES max(v) AS m PATTERN (A) DEFINE A AS v > 99"), 20_000, 2},
		{pattern("MEASURES FIRST(s) AS f PATTERN (A+ B) DEFINE B AS v > 200"), 1000, 50},
		{pattern("MEASURES count(*) AS n PATTERN (A B+ C) WITHIN '2m' DEFINE B AS v < A.v + 200, C AS v > 200"), 1000, 30},
	} {
		m := newMeter(t, c.sql)
		m.run(c.devices, c.rounds)
		heap, charged := m.heap(), m.pipeline.StateBytes()
		t.Logf("%.2f of the heap, %d bytes a key: %s", float64(charged)/float64(heap), heap/int64(c.devices), c.sql)
		assert.InEpsilon(t, heap, charged, 0.2, c.sql)
	}
}

func TestAnHourOfTenSecondPanesFitsAGateway(t *testing.T) {
	const devices, most = 500, 8 << 20
	m := newMeter(t, "SELECT id, avg(v), count(*) FROM s GROUP BY id, SlidingWindow('1h', '10s') WITH (TIMESTAMP='ts')")
	m.pipeline.SetLimits(engine.Limits{MaxStateBytes: 10 << 20})
	m.run(devices, 800)
	heap, charged := m.heap(), m.pipeline.StateBytes()
	t.Logf("%.2f MiB of heap, %.2f charged", float64(heap)/(1<<20), float64(charged)/(1<<20))
	assert.Less(t, heap, int64(most))
	assert.Less(t, charged, int64(most))
	require.Equal(t, devices, m.pipeline.Stats().Keys)
}

func TestTheHeapFollowsTheStateDown(t *testing.T) {
	registerRanges(t)
	registerHistories(t)
	for _, sql := range []string{
		fiveAggregates + "TumblingWindow('20s')",
		fiveAggregates + "SlidingWindow('20s', '1s') HAVING false",
		fiveAggregates + "SessionWindow('15s')",
		fiveAggregates + "CountingWindow(100) WITH (STATETTL='15s')",
		"SELECT mergeable_range(v) FROM s GROUP BY id, TumblingWindow('20s')",
		"SELECT DISTINCT id FROM s WITH (STATETTL='15s')",
		"SELECT a.v FROM s a JOIN s b WITHIN 15 SECONDS ON a.id = b.id",
		"SELECT avg(v) OVER (PARTITION BY id ROWS 3 PRECEDING), history(v) OVER (PARTITION BY id) FROM s WITH (STATETTL='15s')",
		"SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY id ORDER BY ts MEASURES max(v) AS m PATTERN (A{3})) WITH (STATETTL='15s')",
	} {
		m, undisturbed := newMeter(t, sql), newMeter(t, sql)
		m.run(20_000, 1)
		peak := m.heap()
		m.run(100, 9)
		assert.Less(t, m.heap(), peak/10, sql)
		undisturbed.run(100, 10)
		assert.Equal(t, undisturbed.pipeline.Stats().Keys, m.pipeline.Stats().Keys, sql)
	}
}

func TestSpareRoomIsGivenBackInSilence(t *testing.T) {
	m := newMeter(t, fiveAggregates+"TumblingWindow('1h')")
	m.run(20_000, 1)
	peak := m.heap()
	for _, wait := range []time.Duration{time.Hour, 150 * time.Minute} {
		assert.Greater(t, m.heap(), peak/2)
		deadline, ok := m.pipeline.Deadline()
		require.True(t, ok)
		require.Equal(t, wait, deadline.Sub(epoch))
		m.pipeline.Advance(deadline)
	}
	assert.Less(t, m.heap(), peak/20)
	_, ok := m.pipeline.Deadline()
	assert.False(t, ok)
}

func TestRoomPastTheLimitIsGivenBackAtOnce(t *testing.T) {
	m := newMeter(t, fiveAggregates+"TumblingWindow('1h')")
	m.run(20_000, 1)
	peak := m.heap()
	m.pipeline.SetLimits(engine.Limits{MaxStateBytes: peak / 2})
	m.pipeline.Advance(epoch.Add(time.Hour))
	assert.Less(t, m.heap(), peak/20)
}

func TestGivingRoomBackChangesNoResultAndNoCount(t *testing.T) {
	registerRanges(t)
	registerHistories(t)
	for _, sql := range []string{
		"SELECT d, history(v) OVER (PARTITION BY d) AS h FROM s WITH (STATETTL='15s')",
		"SELECT d, mergeable_range(v) AS r FROM s GROUP BY d, SessionWindow('15s')",
		"SELECT a.d, b.v FROM s a LEFT JOIN s b WITHIN 15 SECONDS ON a.d = b.d AND a.v < b.v",
	} {
		play := func(others int) ([]string, engine.Stats) {
			d := newDriver(t, sql, engine.Limits{}, straight)
			for i := range others {
				d.push(fmt.Sprintf(`{"d":%d,"v":1}`, i))
			}
			for i := range 10 {
				d.push(fmt.Sprintf(`{"d":"kept","v":%d}`, i))
				d.advance(10 * time.Second)
			}
			d.flush()
			_, waits := d.pipeline.Deadline()
			assert.Equal(t, strings.Contains(sql, "STATETTL"), waits, "the room has been given back")
			return slices.DeleteFunc(d.events, func(event string) bool { return !strings.Contains(event, "kept") }), d.pipeline.Stats()
		}
		want, few := play(0)
		got, many := play(2000)
		assert.Equal(t, want, got, sql)
		assert.Equal(t, few.In+2000, many.In, sql)
		for i, join := range few.Joins {
			assert.Equal(t, join.Matched, many.Joins[i].Matched)
			assert.Equal(t, join.Left.Unmatched+2000, many.Joins[i].Left.Unmatched)
		}
	}
}

func TestAWindowThatEmptiesAndFillsAgainAllocatesNothing(t *testing.T) {
	onOneGoroutine(t)
	for _, window := range []string{"TumblingWindow('1m')", "TumblingWindow('1m') WITH (TIMESTAMP='ts', IDLETIMEOUT='1s')", "SlidingWindow('20m', '1m')"} {
		pipeline := compile(t, fiveAggregates+window).Start(engine.Sink{}, engine.Limits{MaxStateBytes: 64 << 20})
		batch := engine.Batch{Now: epoch, Rows: make([]engine.Row, 2000)}
		minute := func() {
			pipeline.Advance(batch.Now.Add(time.Second))
			batch.Now = batch.Now.Add(59 * time.Second)
			pipeline.Advance(batch.Now)
			for i := range batch.Rows {
				row := strconv.AppendInt(append(batch.Rows[i].JSON[:0], `{"v":1.5,"id":`...), int64(i), 10)
				batch.Rows[i].JSON = append(strconv.AppendInt(append(row, `,"ts":`...), batch.Now.UnixMilli(), 10), '}')
			}
			pipeline.Push(batch)
			batch.Now = batch.Now.Add(time.Second)
		}
		for range 60 {
			minute()
		}
		assert.Zero(t, testing.AllocsPerRun(25, minute), window)
	}
}

func TestATableThatAStreamFillsIsChargedItsHeap(t *testing.T) {
	onOneGoroutine(t)
	d := newDriver(t, "SELECT m.site FROM s JOIN m ON s.id = m.id", engine.Limits{}, straight, engine.WithStreamTable("m", "id"))
	before := liveHeap()
	for id := range 10_000 {
		d.push(fmt.Sprintf(`@m {"id":"device-%05d","site":"north"}`, id))
	}
	assert.InEpsilon(t, liveHeap()-before, d.pipeline.StateBytes(), 0.2)
}

func TestAGatewayHoldsTheDefaultNumberOfKeys(t *testing.T) {
	const devices, mostPerKey, stateOf80MiB = 200_000, 160, 60 << 20
	const sql = fiveAggregates + "TumblingWindow('1m') WITH (TIMESTAMP='ts')"
	limits := engine.Limits{MaxKeys: devices, MaxStateBytes: stateOf80MiB}
	m := newMeter(t, sql)
	m.pipeline.SetLimits(limits)
	m.run(devices, 1)
	assert.LessOrEqual(t, m.heap(), int64(devices*mostPerKey+devices*len("ice"))) // these keys are that much longer than the benchmarks'
	assert.LessOrEqual(t, m.pipeline.StateBytes(), int64(devices*mostPerKey))

	var saved bytes.Buffer
	require.NoError(t, m.pipeline.Snapshot(&saved))
	restored, err := compile(t, sql).Restore(&saved, engine.Sink{}, limits)
	require.NoError(t, err)
	assert.Equal(t, m.pipeline.StateBytes(), restored.StateBytes())
	assert.Equal(t, m.pipeline.ReservedBytes(), restored.ReservedBytes())
}
