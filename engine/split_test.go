package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/rulego/streamsql/functions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func TestASplitSaysHowRowsAreDealt(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT v FROM a": "rows stay where they are read, since it keeps no state\n",
		"SELECT d, avg(v) FROM a GROUP BY d, TumblingWindow('1m')":                                                    "window: rows are dealt by d\n",
		"SELECT avg(v) FROM a GROUP BY TumblingWindow('1m')":                                                          "window: rows stay where they are read\nwindow: in two steps, of which the second merges the first in one place\n",
		"SELECT median(v) FROM a GROUP BY TumblingWindow('1m')":                                                       "window: rows go to one place\n",
		"SELECT d, avg(v) FROM a GROUP BY d, rand() < 0.5, TumblingWindow('1m')":                                      "window: rows are dealt by d\n",
		"SELECT d, lag(avg(v)) FROM a GROUP BY d, TumblingWindow('1m')":                                               "window: rows are dealt by d\n",
		"SELECT d, avg(v) AS m FROM a GROUP BY d, TumblingWindow('1m') ORDER BY m LIMIT 3":                            "window: rows are dealt by d\nsort: rows go to one place\n",
		"SELECT d, avg(v) AS m FROM a GROUP BY d, TumblingWindow('1m') ORDER BY m WITH (EMITEVERY='1s')":              "window: rows go to one place\n",
		"SELECT lag(v) OVER (PARTITION BY site, d), lag(w) OVER (PARTITION BY d) FROM a":                              "analyze: rows are dealt by d\n",
		"SELECT a.d, count(*) FROM a JOIN b WITHIN '1s' ON a.d = b.id GROUP BY a.d, TumblingWindow('1m')":             "join: rows of a are dealt by a.d\njoin: rows of b are dealt by b.id\n",
		"SELECT b.id, count(*) FROM a LEFT JOIN b WITHIN '1s' ON a.d = b.id GROUP BY b.id, TumblingWindow('1m')":      "join: rows of a are dealt by a.d\njoin: rows of b are dealt by b.id\nwindow: rows are dealt again, by b.id\n",
		"SELECT site, max(n) FROM (SELECT site, d, count(*) AS n FROM a GROUP BY site, d) GROUP BY site EMIT CHANGES": "group: rows are dealt by site\n",
	} {
		assert.Equal(t, want, compileSplit(t, sql).Explain(), sql)
	}
}

func TestAQueryThatNeedsOneOrderCannotBeSplit(t *testing.T) {
	for sql, cause := range map[string]string{
		"SELECT lag(v) FROM a": "lag(v) has no PARTITION BY",
		"SELECT lag(v) OVER (PARTITION BY d), lag(v) OVER (PARTITION BY site) FROM a": "no key of PARTITION BY in common",
		"SELECT v FROM a LIMIT 5": "LIMIT counts the rows of the whole stream",
		"SELECT * FROM a MATCH_RECOGNIZE (ORDER BY ts MEASURES count(*) AS n PATTERN (A{2}))": "its pattern has no PARTITION BY",
		"SELECT * FROM (VALUES (1), (2)) AS t(x)":                                             "VALUES",
	} {
		query, err := engine.Compile(sql)
		require.NoError(t, err, sql)
		_, err = query.Split()
		require.ErrorIs(t, err, engine.ErrCannotSplit, sql)
		assert.ErrorContains(t, err, cause)
	}
}

var splitStart = time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC)

func rowsAt(device string, seconds ...int) (batch engine.Batch) {
	batch.Now = splitStart
	for _, second := range seconds {
		batch.Rows = append(batch.Rows, engine.Row{JSON: fmt.Appendf(nil, `{"d":%q,"v":%d,"ts":%d}`, device, second, 1_735_689_600+second)})
	}
	return batch
}

func resultsInto(results *[]string) engine.Sink {
	return engine.Sink{
		Result: func(r engine.Result) { *results = append(*results, r.String()) },
		Reject: func(r engine.Rejection) { *results = append(*results, string(r.Reason)+" "+string(r.Row)) },
	}
}

const splitSum = "SELECT d, sum(v) AS s FROM a GROUP BY d, TumblingWindow('10s') WITH (TIMESTAMP='ts', IDLETIMEOUT='1s')"

func TestAKeyGroupWaitsForAPartitionUntilItIsPresumedEmpty(t *testing.T) {
	var results []string
	group := compileSplit(t, splitSum).Start(0, 1, resultsInto(&results))
	group.Await(0)
	group.Await(1)
	fast, slow := group.NewDealer(0, engine.Sink{}), group.NewDealer(1, engine.Sink{})
	fast.Push(rowsAt("x", 1, 12, 25), 3)
	group.Advance(splitStart.Add(time.Hour), time.Hour)
	assert.Empty(t, results)
	position, reached := group.Announced(0)
	unannounced, _ := group.Announced(1)
	assert.Equal(t, []int64{3, fast.Reached(), -1}, []int64{position, reached, unannounced})

	slow.Push(rowsAt("x", 2, 13), 2)
	assert.Equal(t, []string{`{"d":"x","s":3}`}, results)
	_, fastest := group.Span()
	group.Presume(splitStart, 1, fastest)
	assert.Equal(t, `{"d":"x","s":25}`, results[1])

	slow.Push(rowsAt("x", 3), 3)
	assert.Equal(t, `late {"ts":1735689603,"d":"x","v":3}`, results[2])
	group.Advance(splitStart.Add(2*time.Hour), 0)
	assert.Len(t, results, 3, "time in which input may be missing is no silence")
	group.Advance(splitStart.Add(3*time.Hour), time.Minute)
	assert.Len(t, results, 4)
}

func TestAKeyGroupGoesOverToACompatibleEdit(t *testing.T) {
	before := compileSplit(t, splitSum)
	group := before.Start(0, 1, engine.Sink{})
	var snapshot, changes bytes.Buffer
	dealer := group.NewDealer(0, engine.Sink{})
	dealer.Push(rowsAt("x", 1), 1)
	require.NoError(t, group.Snapshot(&snapshot))
	dealer.Push(rowsAt("x", 2), 2)
	dealer.Push(rowsAt("y", 2), 3)
	require.NoError(t, group.TakeChanges(&changes))

	after := compileSplit(t, "SELECT d, sum(v) AS total FROM a GROUP BY d, TumblingWindow('10s') HAVING total > 2 WITH (TIMESTAMP='ts', IDLETIMEOUT='1s')")
	require.NoError(t, after.CheckJoins(before.Identity()))
	var results []string
	group, isEdited, err := after.Restore(&snapshot, &changes, 0, 1, resultsInto(&results))
	require.NoError(t, err)
	assert.True(t, isEdited)
	group.NewDealer(0, engine.Sink{}).Push(rowsAt("x", 30), 4)
	assert.Equal(t, []string{`{"d":"x","total":3}`}, results)

	for sql, cause := range map[string]string{
		"SELECT d, sum(v) AS s FROM a GROUP BY d, TumblingWindow('20s') WITH (TIMESTAMP='ts')":         "flush",
		"SELECT d, sum(v) AS s, max(w) FROM a GROUP BY d, TumblingWindow('10s') WITH (TIMESTAMP='ts')": "other fields",
		"SELECT d FROM a": "flush",
	} {
		err := compileSplit(t, sql).CheckJoins(before.Identity())
		require.ErrorIs(t, err, engine.ErrIncompatible, sql)
		require.ErrorContains(t, err, cause)
		assert.ErrorContains(t, err, splitSum)
	}
}

// changing answers by how often it has been asked, as a script, a user's function and a table source.
type changing struct{ asked int }

func (c *changing) next() float64 {
	c.asked++
	return float64(c.asked)
}

func (c *changing) Start(host engine.ScriptHost) (func([]any) (any, error), error) {
	return func([]any) (any, error) {
		if n := c.next(); n != 2 {
			return map[string]any{"n": n + host.Random()}, nil
		}
		return nil, errors.New("once")
	}, nil
}

func (*changing) Name() string { return "source" }

func (c *changing) Lookup(key any) (map[string]any, bool) {
	return map[string]any{"d": key.([]any)[0], "n": c.next()}, c.asked != 2
}

func TestARestoreGetsTheAnswersThatTheKeyGroupHad(t *testing.T) {
	outside, table := new(changing), engine.NewTable("whole")
	fill := func(rows ...engine.Row) { require.NoError(t, table.Replace(slices.Values(rows))) }
	require.NoError(t, functions.RegisterCustomFunction("ticket", functions.TypeCustom, "test", "", 1, 1,
		func(*functions.FunctionContext, []any) (any, error) { return outside.next(), nil }))
	t.Cleanup(func() { functions.Unregister("ticket") })
	const pairs = " FROM (SELECT d, sum(v) AS v FROM a GROUP BY d, CountingWindow(1)) p"
	for _, sql := range []string{
		"SELECT d, collect(script(v)) AS s, sum(rand()) AS r FROM a GROUP BY d EMIT CHANGES",
		"SELECT d, sum(ticket(v)) AS s FROM a GROUP BY d EMIT CHANGES",
		"SELECT p.d, sum(t.n) AS s" + pairs + " JOIN whole t ON p.d = t.d GROUP BY p.d EMIT CHANGES",
		"SELECT p.d, sum(t.n) AS s" + pairs + " JOIN source t ON p.d = t.d GROUP BY p.d EMIT CHANGES",
	} {
		outside.asked = 0
		fill(engine.Row{JSON: []byte(`{"d":"x","n":1}`)}, engine.Row{JSON: []byte(`{"d":"x","n":10}`)})
		query, err := engine.Compile(sql, engine.WithTable(table), engine.WithTableSource(outside),
			engine.WithFunctions(func(engine.ScriptFunction) (engine.Script, error) { return outside, nil }, engine.ScriptFunction{Name: "script"}))
		require.NoError(t, err, sql)
		split, err := query.Split()
		require.NoError(t, err, sql)
		var want, got []string
		var snapshot, changes bytes.Buffer
		group := split.Start(0, 1, resultsInto(&want))
		require.NoError(t, group.Snapshot(&snapshot))
		group.NewDealer(0, engine.Sink{}).Push(rowsAt("x", 1, 1, 1), 3)
		fill()
		group.NewDealer(0, engine.Sink{}).Push(rowsAt("x", 1), 4)
		require.NoError(t, group.TakeChanges(&changes))

		fill(engine.Row{JSON: []byte(`{"d":"x","n":100}`)})
		asked := outside.asked
		restored, _, err := split.Restore(&snapshot, &changes, 0, 1, resultsInto(&got))
		require.NoError(t, err, sql)
		assert.Equal(t, asked, outside.asked, "nothing is asked again")
		want = nil
		for _, each := range []*engine.KeyGroup{group, restored} {
			outside.asked = asked
			each.NewDealer(0, engine.Sink{}).Push(rowsAt("x", 1), 5)
		}
		require.NotEmpty(t, want, sql)
		assert.Equal(t, want, got, sql)
	}
}

// The numbers are those of Kafka's Java client for these keys, among 12 partitions.
func TestKeysKeepTheirGroups(t *testing.T) {
	for _, sql := range []string{"SELECT count(*) FROM a GROUP BY d EMIT CHANGES", "SELECT a.d FROM a JOIN b ON a.d = b.d EMIT CHANGES"} {
		for key, want := range map[string]int{`"pump-1"`: 7, `"a"`: 4, `17`: 0, `17.0`: 0, `"17"`: 0, `"boiler/12"`: 3} {
			group := compileSplit(t, sql).Start((want+1)%12, 12, engine.Sink{})
			group.NewDealer(0, engine.Sink{}).Push(engine.Batch{Rows: []engine.Row{{Stream: "a", JSON: []byte(`{"d":` + key + `}`)}}}, 1)
			got := -1
			group.TakeParcels(func(to int, _ []byte) { got = to })
			assert.Equal(t, want, got, key)
		}
	}
}

// The fixture holds two steps, rows that wait for a slow partition, half a record, and changes of each kind.
func TestAStoredKeyGroupOpens(t *testing.T) {
	const snapshotPath, changesPath = "../testdata/snapshots/key-group-1.snapshot", "../testdata/snapshots/key-group-1.changes"
	split := compileSplit(t, "SELECT count(*) AS n, avg(v) AS m FROM a GROUP BY TumblingWindow('10s') WITH (TIMESTAMP='ts')")
	other := split.Start(1, 2, engine.Sink{})
	other.NewDealer(1, engine.Sink{}).Push(rowsAt("y", 4, 16, 31), 3)
	var parcel []byte
	other.TakeParcels(func(_ int, more []byte) { parcel = append(parcel, more...) })

	if _, err := os.Stat(snapshotPath); err != nil && *addFixtures {
		group := split.Start(0, 2, engine.Sink{})
		group.Await(1)
		dealer := group.NewDealer(0, engine.Sink{})
		dealer.Push(rowsAt("x", 1, 2, 15), 3)
		group.Presume(splitStart, 1, (1_735_689_600+3)*int64(time.Second))
		group.Receive(splitStart, 1, parcel[:3])
		var snapshot, changes bytes.Buffer
		require.NoError(t, group.Snapshot(&snapshot))
		group.Await(2)
		group.Presume(splitStart, 2, math.MaxInt64)
		group.SetLimits(engine.Limits{MaxKeys: 10})
		group.SetStalled(true)
		group.Advance(splitStart, time.Second)
		dealer.Push(rowsAt("x", 17, 30), 5)
		require.NoError(t, group.TakeChanges(&changes))
		require.NoError(t, os.WriteFile(snapshotPath, snapshot.Bytes(), 0o644))
		require.NoError(t, os.WriteFile(changesPath, changes.Bytes(), 0o644))
	}

	snapshot, err := os.ReadFile(snapshotPath)
	require.NoError(t, err)
	changes, err := os.ReadFile(changesPath)
	require.NoError(t, err)
	var results []string
	group, isEdited, err := split.Restore(bytes.NewReader(snapshot), bytes.NewReader(changes), 0, 2, resultsInto(&results))
	require.NoError(t, err)
	assert.False(t, isEdited)
	group.Receive(splitStart, 1, parcel[3:])
	assert.Equal(t, []string{`{"n":3,"m":2.3333333333333335}`, `{"n":3,"m":16}`}, results)
}

func TestAClockThatIsAheadMakesNoRowOfADealersBacklogLate(t *testing.T) {
	var results []string
	group := compileSplit(t, splitSum).Start(0, 1, resultsInto(&results))
	push := func(dealer *engine.Dealer, now int64, device string, second int) {
		batch := rowsAt(device, second)
		batch.Now = time.Unix(1_735_689_600+now, 0)
		dealer.Push(batch, now)
	}
	first := group.NewDealer(0, engine.Sink{})
	push(first, 1, "ahead", 61)
	require.Equal(t, time.Minute, first.Lead())

	second := group.NewDealer(0, engine.Sink{})
	second.SetLead(first.Lead())
	second.SetCatchingUp(true)
	push(second, 40, "ahead", 62)
	push(second, 41, "x", 3)
	assert.Empty(t, results)
	second.SetCatchingUp(false)
	push(second, 42, "x", 42)
	group.Advance(time.Unix(1_735_689_600+43, 0), time.Second)
	assert.Equal(t, []string{`{"d":"x","s":3}`}, results)
}

func TestARemoteTableCannotFollowAnExchange(t *testing.T) {
	query, err := engine.Compile("SELECT u.d, r.site FROM (SELECT d FROM a UNION ALL SELECT d FROM b) u JOIN r ON u.d = r.d", engine.WithRemoteTable("r", ""))
	require.NoError(t, err)
	_, err = query.Split()
	require.ErrorIs(t, err, engine.ErrCannotSplit)
	require.ErrorContains(t, err, "join it in each branch")

	query, err = engine.Compile("SELECT a.d, r.site FROM a JOIN r ON a.d = r.d UNION ALL SELECT b.d, r.site FROM b JOIN r ON b.d = r.d", engine.WithRemoteTable("r", ""))
	require.NoError(t, err)
	_, err = query.Split()
	assert.NoError(t, err)
}
