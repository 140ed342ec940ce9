package engine_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

var addFixtures = flag.Bool("add-fixtures", false, "write the snapshot fixtures that do not exist yet")

const everyAggregate = `count(*) AS a, sum(v) AS b, avg(v) AS c, stddev(v) AS e, bool_or(v > 2) AS f, min(d) AS g, arg_max(d, v) AS h,
	last_value(o) AS i, nth_value(v, 2) AS j, median(v) AS k, collect(v) AS l, count(DISTINCT v) AS m, replayed_range(v) AS n, mergeable_range(v) AS p, o`

const patternOfAggregates = `SELECT * FROM stream MATCH_RECOGNIZE (ORDER BY ts MEASURES count(*) AS n AFTER MATCH SKIP TO NEXT ROW
	PATTERN (A+ B) DEFINE A AS count(DISTINCT A.v) < 5, B AS v < median(A.v))`

// Each fixture was saved after eight rows or more, once it had given a result, and paused if its last row gave one.
var fixtures = map[string]string{
	"distinct": "SELECT DISTINCT *, rand() < 2 AS drawn FROM stream LIMIT 5 WITH (STATETTL='1h')",
	"tumbling": "SELECT d, " + everyAggregate + " FROM stream GROUP BY d, TumblingWindow('10s') WITH (TIMESTAMP='ts', ALLOWEDLATENESS='1m', IDLETIMEOUT='1m')",
	"sliding":  "SELECT DISTINCT d, sum(v) AS s FROM stream GROUP BY d, SlidingWindow('10s', '2s') HAVING s > 0 ORDER BY s DESC LIMIT 2 WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS='5s')",
	"session":  "SELECT d, " + everyAggregate + " FROM stream GROUP BY d, SessionWindow('5s') WITH (TIMESTAMP='ts', TIMEUNIT='ms', MAXFUTURE='off')",
	"join": `WITH sums AS (SELECT d, max(convert_tz(ts, 'Asia/Tokyo')) AS at, max(now() - now()) AS age FROM s GROUP BY d, TumblingWindow('5s') UNION ALL SELECT d, NULL, v FROM s)
		SELECT x.v, y.at, y.age + now() AS t, k FROM s x CROSS JOIN UNNEST(o.k) AS u(k) FULL JOIN sums y WITHIN 4 SECONDS ON x.d = y.d AND k % 2 = 0 WITH (TIMESTAMP='ts')`,
	"analytics": `SELECT d, lag(v, 2, 0) OVER (PARTITION BY d ORDER BY ts WHEN v > 0) AS a, latest(o) AS b, row_number() AS c, had_changed(true, d, *) AS e,
		changed_cols('c_', false, v > 2, *), acc_sum(v, v > 1, v = 0) AS f, hysteresis(v, 3, 1) AS g, latch(v > 3, v < 1) AS h, held_for(v > 0) AS i, sustained(v > 0, '2s') AS j,
		max(d) OVER (ROWS 3 PRECEDING) AS k, median(v) OVER (RANGE '5s' PRECEDING) AS l, saved_history(v) OVER (PARTITION BY d) AS m FROM stream WITH (TIMESTAMP='ts', STATETTL='1h')`,
	"pattern": `SELECT count(*) AS n, max(c) AS c, sum(m) AS m FROM (SELECT * EXCEPT (o) REPLACE (o->k[0:][0] AS v) FROM stream) MATCH_RECOGNIZE (PARTITION BY d ORDER BY ts, v DESC
		MEASURES CLASSIFIER() AS c, MATCH_NUMBER() + FINAL count(U.*) AS m ALL ROWS PER MATCH AFTER MATCH SKIP TO NEXT ROW PATTERN (^? A (B | {- C -}){1,2}? $?) SUBSET U = (B, C) WITHIN '1m'
		DEFINE B AS v > FIRST(A.v) AND v > PREV(v), C AS sum(U.v) > LAST(v, 1)) GROUP BY CountingWindow(2) WITH (MAXOUTOFORDERNESS='2s', STATETTL='1h')`,
	// Version 2 of the section wrote this one, with the values of each aggregate in the threads.
	"pattern-of-values": patternOfAggregates,
	"pattern-of-spans":  patternOfAggregates,
	"filled": `SELECT d, count(*) AS n, time_weighted_avg(v) AS a, time_where(v > 1) AS w, window_final() AS f FROM stream GROUP BY d, TumblingWindow('4s', '1s')
		WITH (TIMESTAMP='ts', TIMEZONE='Asia/Kathmandu', FILL='empty', EMITEVERY='2s', MAXOUTOFORDERNESS='2s')`,
	"per-key-window": `SELECT d, sum(v) AS s, time_weighted_avg(v) AS a FROM stream WHERE v > 0 GROUP BY d, SlidingWindow('8s', '4s')
		WITH (TIMESTAMP='ts', WATERMARK='per_key', FILL='empty', IDLETIMEOUT='1m', STATETTL='1h')`,
	"per-key-pattern": `SELECT * FROM stream MATCH_RECOGNIZE (PARTITION BY d ORDER BY ts MEASURES count(*) AS n PATTERN (A{1,2}) WITHIN '1m')
		WITH (WATERMARK='per_key', MAXOUTOFORDERNESS='1s', IDLETIMEOUT='1m')`,
	"sorted-join": "SELECT a.v, held_for(b.v IS NULL) AS h, deadband(a.v, 2) AS d, increase(a.v) AS i, rate(a.v) AS r FROM s a LEFT JOIN s b WITHIN 5 SECONDS ON a.d = b.d AND a.v < b.v WITH (TIMESTAMP='ts')",
	"statistics": `SELECT d, topk(v, 2) AS a, topkdistinct(v::int, 2) AS b, first_n(o, 2) AS c, last_n(d, 20) AS e, regr_slope(v, ts) AS f, count_if(v > 1) AS g,
		listagg(v, ';') AS h, array_agg(nullif(v, 0)) AS i FROM stream GROUP BY d, SlidingWindow('20s', '5s') WITH (TIMESTAMP='ts')`,
	"live": `SELECT n, count(*) AS keys, count(DISTINCT v) AS vs, median(v) AS m, max(v) AS high, collect(d) AS ds, rank() OVER (ORDER BY max(v) DESC) AS r
		FROM (SELECT d, count(*) % 3 AS n, last_value(v) AS v FROM stream GROUP BY d) GROUP BY n WITH (TIMESTAMP='ts', STATETTL='1h', EMITEVERY='3s') EMIT CHANGES`,
	"live-join": `SELECT a.d, a.v, b.ts, b.rn FROM (SELECT * FROM s WITH (CHANGELOG='d')) a LEFT JOIN
		(SELECT *, row_number() OVER (PARTITION BY d ORDER BY v DESC) AS rn FROM s) b ON a.d = b.d AND a.v < b.v AND b.rn <= 2 EMIT CHANGES`,
	"cumulate": `SELECT d, window_end, sum(v) AS s, rank() OVER (PARTITION BY window_start, window_end ORDER BY sum(v)) AS r
		FROM TABLE(CUMULATE(TABLE stream, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '20' SECOND)) GROUP BY window_start, window_end, ROLLUP (d)`,
	"ties":     "SELECT d, sum(v) OVER (ORDER BY t) AS s FROM (SELECT *, ts - ts % 4000 AS t FROM stream) WITH (TIMESTAMP='t', MAXOUTOFORDERNESS='2s')",
	"counting": "SELECT d, " + everyAggregate + " FROM stream GROUP BY d, CountingWindow(3) WITH (STATETTL='1h')",
	"global": `SELECT d, sum(v) AS s FROM stream WHERE v BETWEEN -9 AND 9 AND d NOT IN ('z') AND d LIKE '%' ESCAPE '!' AND o.k[0] IS NOT NULL
		AND CASE v WHEN 0 THEN false ELSE TRY_CAST(v AS INT) * 2 > -INTERVAL '1' HOUR END GROUP BY d, GLOBAL WINDOW TRIGGER WHEN s > 4`,
}

// inOrderFixtures are those of the windows that take their rows in order. The names of eKuiper's begin with that.
var inOrderFixtures = map[string]string{
	"stepped":  "SELECT d, " + everyAggregate + " FROM stream GROUP BY d, CountingWindow(7, 1) OVER ()",
	"state":    "SELECT d, sum(v) AS s FROM stream GROUP BY d, StateWindow(v < lag(v) OR v < 2) WITH (STATETTL='1h')",
	"trailing": "SELECT count(*) AS n, max(d) AS d FROM stream GROUP BY TrailingWindow('30s', '2s') OVER (WHEN v > 0) WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS='2s')",
	"capped":   "SELECT d, sum(v) AS s FROM stream GROUP BY d, SessionWindow('10s', '5s') WITH (TIMESTAMP='ts')",

	"ekuiper-groups": "SELECT d, count(*) AS n FROM stream GROUP BY d, HOPPINGWINDOW(ss, 14, 7) WITH (TIMESTAMP='ts')",
	"ekuiper-join": `SELECT a.d, count(*) AS n, row_number() AS r FROM s AS a LEFT JOIN s AS b ON a.d = b.d WHERE count(a.v) > 1
		GROUP BY a.d, TUMBLINGWINDOW(ss, 9) WITH (TIMESTAMP='ts')`,
}

func TestStoredSnapshotsOfWindowsInOrderOpen(t *testing.T) {
	registerRanges(t)
	for name, sql := range inOrderFixtures {
		var options []engine.Option
		if strings.HasPrefix(name, "ekuiper") {
			options = append(options, engine.WithDialect(engine.DialectEKuiper))
		}
		checkFixture(t, name, sql, options...)
	}
}

func fixtureRows() (rows []string) {
	for i := range 14 {
		rows = append(rows, fmt.Sprintf(`{"d":"%c","v":%g,"ts":%d,"o":{"k":[%d]}}`, 'a'+i%3, float64(i%5)+0.5*float64(i%2), i*1500+i/8*20000, i))
	}
	return rows
}

func TestStoredSnapshotsOpen(t *testing.T) {
	registerRanges(t)
	registerHistories(t)
	for name, sql := range fixtures {
		checkFixture(t, name, sql)
	}
}

func checkFixture(t *testing.T, name, sql string, options ...engine.Option) {
	t.Helper()
	inEachFormat(t, name, func(t *testing.T, path string) {
		t.Helper()
		whole := newDriver(t, sql, engine.Limits{}, restoring, options...)
		whole.push(fixtureRows()...)
		whole.flush()
		want := whole.events
		require.Greater(t, len(want), 2)

		d := newDriver(t, sql, engine.Limits{}, pausing, options...)
		rows := fixtureRows()
		for len(d.events) == 0 || len(rows) > 6 {
			d.full = false
			d.advance(0)
			taken, _ := d.pipeline.Push(engine.Batch{Now: d.now, Rows: []engine.Row{{JSON: []byte(rows[0])}}})
			rows = rows[taken:]
		}
		d.restoreStored(path)
		d.push(rows...)
		d.flush()
		assert.Equal(t, want, d.events)
	})
}

func snapshot(t *testing.T, pipeline *engine.Pipeline) []byte {
	t.Helper()
	var saved bytes.Buffer
	require.NoError(t, pipeline.Snapshot(&saved))
	return saved.Bytes()
}

func TestAStoredTableAndTheMemoryOfEvictionsOpen(t *testing.T) {
	inEachFormat(t, "evictions", func(t *testing.T, path string) {
		t.Helper()
		d := newDriver(t, "SELECT a.k, m.v FROM a LEFT JOIN b WITHIN 1 SECOND ON a.k = b.k LEFT JOIN m ON a.k = m.k",
			engine.Limits{JoinMaxRows: 2}, straight, engine.WithStreamTable("m", "k"))
		d.push(`@m {"k":9,"v":"kept"}`, `@b {"k":1}`, `@b {"k":2}`, `@b {"k":3}`, `@a {"k":1}`, `@a {"k":9}`)
		d.restoreStored(path)
		d.flush()
		checkEvents(t, "", []string{"!r state_full may have been evicted", `<f {"k":9,"v":"kept"}`}, d.events)
	})
}

const latestFormat = 2

// inEachFormat runs a test for the fixture of the latest format, and for each that an earlier format has.
func inEachFormat(t *testing.T, name string, test func(t *testing.T, path string)) {
	t.Helper()
	for format := 1; format <= latestFormat; format++ {
		path := fmt.Sprintf("../testdata/snapshots/format%d/%s.bin", format, name)
		if _, err := os.Stat(path); err == nil || format == latestFormat {
			t.Run(fmt.Sprintf("%s/format%d", name, format), func(t *testing.T) { test(t, path) })
		}
	}
}

func TestNoFixtureOfFormat1IsMissing(t *testing.T) {
	files, err := os.ReadDir("../testdata/snapshots/format1")
	require.NoError(t, err)
	assert.Len(t, files, 15)
}

func (d *driver) restoreStored(path string) {
	if _, err := os.Stat(path); err != nil && *addFixtures {
		require.NoError(d.t, os.WriteFile(path, snapshot(d.t, d.pipeline), 0o644))
	}
	stored, err := os.ReadFile(path)
	require.NoError(d.t, err)
	d.pipeline, err = d.query.Restore(bytes.NewReader(stored), d.sink(), d.limits)
	require.NoError(d.t, err)
}

func TestADamagedSnapshotIsNeverHalfRead(t *testing.T) {
	d := newDriver(t, "SELECT d, collect(v) FROM stream GROUP BY d", engine.Limits{}, straight)
	d.push(fixtureRows()...)
	saved := snapshot(t, d.pipeline)
	open := func(b []byte) error {
		pipeline, err := d.query.Restore(bytes.NewReader(b), engine.Sink{}, engine.Limits{})
		assert.Equal(t, err == nil, pipeline != nil)
		return err
	}
	require.NoError(t, open(saved))
	const versionAt = 4
	older := bytes.Clone(saved)
	older[versionAt] = 1
	require.ErrorIs(t, open(older), engine.ErrSnapshotDamaged)
	for i := range saved {
		require.ErrorIs(t, open(saved[:i]), engine.ErrSnapshotDamaged, "cut at %d", i)
		changed := bytes.Clone(saved)
		changed[i] ^= 0x10
		if i == versionAt {
			require.ErrorIs(t, open(changed), engine.ErrSnapshotNewer)
		} else {
			require.ErrorIs(t, open(changed), engine.ErrSnapshotDamaged, "changed at %d", i)
		}
	}
}

func TestASnapshotOpensOnlyForAQueryThatMeansTheSame(t *testing.T) {
	const sql = "SELECT d, sum(v) AS s FROM stream WHERE v <> 1 GROUP BY d, TumblingWindow('60s') WITH (TIMESTAMP='ts', TIMEUNIT='s')"
	saved := snapshot(t, compile(t, sql).Start(engine.Sink{}, engine.Limits{}))
	open := func(sql string) error {
		_, err := compile(t, sql).Restore(bytes.NewReader(saved), engine.Sink{}, engine.Limits{})
		return err
	}
	require.NoError(t, open("select x.`d`, SUM( v ) s from sensors x -- respelt\n where (v != 1) group by tumblingwindow(1 MINUTE), d with (timeunit='ss', timestamp='ts', allowedlateness=0)"))
	for old, changed := range map[string]string{"sum": "avg", "AS s": "AS t", "<> 1": "<> 2", "60s": "61s", "'s'": "'ms'", "'ts'": "'at'", "WITH": "LIMIT 9 WITH"} {
		require.ErrorIs(t, open(strings.Replace(sql, old, changed, 1)), engine.ErrSnapshotForeign, changed)
	}
}

type failingWriter struct{ room int }

var errNoRoom = errors.New("no room")

func (w *failingWriter) Write(b []byte) (int, error) {
	w.room -= len(b)
	if w.room < 0 {
		return 0, errNoRoom
	}
	return len(b), nil
}

func TestALargeSnapshotStreamsAndReportsItsMedium(t *testing.T) {
	d := newDriver(t, "SELECT d, length(last_value(s)) AS n FROM stream GROUP BY d", engine.Limits{}, straight)
	d.push(`{"d":0,"s":"` + strings.Repeat("x", 100_000) + `"}`)
	for i := range 5000 {
		d.push(fmt.Sprintf(`{"d":%d,"s":"y"}`, i+1))
	}
	require.ErrorIs(t, d.pipeline.Snapshot(&failingWriter{room: 50_000}), errNoRoom)
	_, err := d.query.Restore(iotest.ErrReader(errNoRoom), engine.Sink{}, engine.Limits{})
	require.ErrorIs(t, err, errNoRoom)

	stream := bytes.NewBuffer(append(snapshot(t, d.pipeline), "what follows"...))
	d.pipeline, err = d.query.Restore(iotest.HalfReader(stream), d.sink(), engine.Limits{})
	require.NoError(t, err)
	assert.Equal(t, "what follows", stream.String())
	d.advance(time.Minute)
	require.Len(t, d.events, 5001)
	assert.Equal(t, `< {"d":0,"n":100000}`, d.events[0])
}

// withNewerSection returns a snapshot of one frame in which a section has a version that is yet to come.
func withNewerSection(t *testing.T, saved []byte, name string) []byte {
	t.Helper()
	const header, length, checksum = 5, 4, 4
	changed := bytes.Clone(saved)
	at := bytes.LastIndex(changed, append([]byte{byte(2 * len(name))}, name...))
	require.Positive(t, at, name)
	changed[at+1+len(name)] = 2 * 60 // as a varint

	end := header + length + int(binary.LittleEndian.Uint32(changed[header:]))
	require.Len(t, changed, end+checksum+length+checksum)
	sum := crc32.Update(crc32.ChecksumIEEE(changed[:header]), crc32.IEEETable, changed[header:end])
	binary.LittleEndian.PutUint32(changed[end:], sum)
	binary.LittleEndian.PutUint32(changed[end+checksum+length:], crc32.Update(sum, crc32.IEEETable, make([]byte, length)))
	return changed
}

func TestASectionOfAnUnknownVersionIsNeverHalfRead(t *testing.T) {
	d := newDriver(t, "SELECT d, sum(v), max(v) FROM stream GROUP BY d, TumblingWindow('1h')", engine.Limits{}, straight)
	d.push(`{"d":1,"v":2}`)
	for _, name := range []string{"query", "pipeline", "max(v)"} {
		pipeline, err := d.query.Restore(bytes.NewReader(withNewerSection(t, snapshot(t, d.pipeline), name)), engine.Sink{}, engine.Limits{})
		require.ErrorIs(t, err, engine.ErrSnapshotNewer, name)
		require.ErrorContains(t, err, "version 60 of the state of "+name)
		assert.Nil(t, pipeline)
	}
}

func TestASnapshotHoldsItsQuery(t *testing.T) {
	const window = " FROM stream GROUP BY TumblingWindow('1h')"
	d := newDriver(t, "SELECT sum(v) AS total"+window, engine.Limits{}, straight)
	d.push(`{"v":10}`)
	next := compile(t, "SELECT sum(v) AS kwh"+window)
	var err error
	d.pipeline, err = next.RestoreFormer(bytes.NewReader(snapshot(t, d.pipeline)), d.sink(), d.limits)
	require.NoError(t, err)
	assert.Equal(t, []string{"total"}, d.pipeline.Query().Columns())
	require.True(t, d.pipeline.Edit(next))
	d.query = next
	d.push(`{"v":5}`)
	d.flush()
	checkEvents(t, "", []string{`<f {"kwh":15}`}, d.events)

	format1, err := os.ReadFile("../testdata/snapshots/format1/tumbling.bin")
	require.NoError(t, err)
	_, err = next.RestoreFormer(bytes.NewReader(format1), engine.Sink{}, engine.Limits{})
	require.ErrorIs(t, err, engine.ErrSnapshotForeign)
}
