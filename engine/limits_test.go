package engine_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// fleet is devices that each report once a second, in an order that changes.
type fleet struct {
	t        *testing.T
	pipeline *engine.Pipeline
	random   *rand.Rand
	second   int
	// These are by device.
	sent, refused, incomplete map[int]int
	results                   map[int][]fleetResult
}

type fleetResult struct{ ID, N, Start, End int }

// fleetColumns are what a fleet's query selects, beside n.
const fleetColumns = "id, window_start() / 1000000000 AS start, window_end() / 1000000000 AS end"

func newFleet(t *testing.T, sql string, limits engine.Limits) *fleet {
	t.Helper()
	onOneGoroutine(t)
	f := &fleet{
		t: t, random: rand.New(rand.NewPCG(1, 1)),
		sent: map[int]int{}, refused: map[int]int{}, incomplete: map[int]int{}, results: map[int][]fleetResult{},
	}
	f.pipeline = compile(t, sql).Start(f.sink(), limits)
	return f
}

func (f *fleet) sink() engine.Sink {
	decode := func(text []byte) (r fleetResult) {
		require.NoError(f.t, engine.Result{JSON: text}.Decode(&r))
		return r
	}
	return engine.Sink{
		Result: func(result engine.Result) {
			r := decode(result.JSON)
			f.results[r.ID] = append(f.results[r.ID], r)
		},
		Reject: func(r engine.Rejection) {
			require.Equal(f.t, engine.ReasonStateFull, r.Reason)
			if r.Index < 0 {
				f.incomplete[decode(r.Row).ID]++
			} else {
				f.refused[decode(r.Row).ID]++
			}
		},
	}
}

// run sends from the devices with ids from first up to end, for so many seconds.
func (f *fleet) run(first, end, seconds int) {
	for range seconds {
		var rows []engine.Row
		for id := first; id < end; id++ {
			f.sent[id]++
			rows = append(rows, engine.Row{JSON: fmt.Appendf(nil, `{"id":%d,"ts":%d,"v":%.1f,"name":"device"}`, id, f.second, 100*f.random.Float64())})
		}
		f.random.Shuffle(len(rows), reflect.Swapper(rows))
		f.pipeline.Push(engine.Batch{Now: epoch, Rows: rows})
		f.second++
	}
}

// whole counts the devices that have lost no row and no result.
func (f *fleet) whole() (devices int) {
	for id := range f.sent {
		if f.refused[id]+f.incomplete[id] == 0 {
			devices++
		}
	}
	return devices
}

// requireFullWindows checks that each result has a row for every second of its window, from the first on.
func (f *fleet) requireFullWindows() {
	for _, results := range f.results {
		for _, r := range results {
			require.Equal(f.t, r.End-max(r.Start, 0), r.N, "%+v", r)
		}
	}
}

const (
	inSeconds = " WITH (TIMESTAMP='ts', TIMEUNIT='s'"
	inOrder   = inSeconds + ", MAXOUTOFORDERNESS=0"
)

func TestOfTooManyDevicesThoseThatAreAdmittedLoseNoRow(t *testing.T) {
	const devices, plain = 600, "SELECT " + fleetColumns + ", count(*) AS n, avg(v) FROM s GROUP BY id, "
	for _, sql := range []string{
		plain + "TumblingWindow('10s')" + inOrder + ")",
		plain + "TumblingWindow('10s')" + inSeconds + ")",
		plain + "SlidingWindow('40s', '1s')" + inSeconds + ")",
		plain + "TumblingWindow('10s')" + inSeconds + ", MAXOUTOFORDERNESS='3s', ALLOWEDLATENESS='25s')",
		plain + "TumblingWindow('10s')" + inOrder + ", WATERMARK='per_key')",
		plain + "TumblingWindow('10s')" + inOrder + ", FILL='empty')",
		plain + "SlidingWindow('4s', '1s')" + inOrder + ")",
		plain + "SlidingWindow('40s', '1s')" + inSeconds + ", MAXOUTOFORDERNESS='5s')",
		"SELECT " + fleetColumns + ", count(*) AS n, median(v), name FROM s GROUP BY id, TumblingWindow('10s')" + inOrder + ")",
		"SELECT " + fleetColumns + ", count(*) AS n, median(v) FROM s GROUP BY id, SlidingWindow('30s', '3s')" + inOrder + ")",
		"SELECT id, median(v) FROM s GROUP BY id, CountingWindow(7) HAVING false" + inOrder + ")",
		"SELECT " + fleetColumns + ", sum(m) AS n FROM (SELECT id, count(*) AS m FROM s GROUP BY id, TumblingWindow('4s')) GROUP BY id, SlidingWindow('24s', '4s')" + inOrder + ")",
	} {
		for _, limits := range []engine.Limits{{MaxStateBytes: 60 << 10}, {MaxKeys: 200}} {
			f := newFleet(t, sql, limits)
			f.run(0, devices, 1)
			admitted := f.whole()
			require.Greater(t, admitted, 5, sql)
			require.Less(t, admitted, devices, sql)
			var peak int64
			for range 90 {
				f.run(0, devices, 1)
				peak = max(peak, f.pipeline.StateBytes())
			}
			assert.Equal(t, admitted, f.whole(), "%+v: %s", limits, sql)
			f.requireFullWindows()
			if limits.MaxStateBytes > 0 {
				assert.LessOrEqual(t, peak, limits.MaxStateBytes, sql)
				assert.Greater(t, peak, limits.MaxStateBytes*2/3, "the room is used: %s", sql)
			}
		}
	}
}

func TestALimitThatFallsCostsOnlyTheDevicesThatNoLongerFit(t *testing.T) {
	f := newFleet(t, "SELECT "+fleetColumns+", count(*) AS n FROM s GROUP BY id, SlidingWindow('40s', '1s')"+inOrder+")", engine.Limits{})
	f.run(0, 200, 50)
	limit := f.pipeline.StateBytes() * 3 / 4
	f.pipeline.SetLimits(engine.Limits{MaxStateBytes: limit})
	f.run(0, 200, 90)
	assert.Greater(t, f.whole(), 120)
	assert.LessOrEqual(t, f.pipeline.StateBytes(), limit)

	f.pipeline.SetLimits(engine.Limits{})
	f.run(0, 200, 42)
	clear(f.refused)
	clear(f.incomplete)
	f.run(0, 200, 5)
	assert.Equal(t, 200, f.whole(), "all come back")
	f.requireFullWindows()
}

func TestValuesThatOutgrowTheLimitCostSomeGroupsAndNotAll(t *testing.T) {
	f := newFleet(t, "SELECT "+fleetColumns+", count(*) AS n, median(v) FROM s GROUP BY id, TumblingWindow('150s')"+inOrder+")", engine.Limits{MaxStateBytes: 100 << 10})
	f.run(0, 120, 151)
	assert.Greater(t, len(f.results), 40)
	assert.NotEmpty(t, f.incomplete)
	f.requireFullWindows()
}

func TestKeysThatSendRarelyDoNotReserveEveryPane(t *testing.T) {
	for _, option := range []string{"", ", MAXOUTOFORDERNESS='10m'"} {
		f := newFleet(t, "SELECT "+fleetColumns+", count(*) AS n FROM s GROUP BY id, SlidingWindow('10m', '1s') HAVING false"+inSeconds+option+")", engine.Limits{MaxStateBytes: 8 << 20})
		for second := range 300 {
			f.run(second%100*10, second%100*10+10, 1)
		}
		assert.Equal(t, 1000, f.whole(), option)
	}
}

func TestAFloodOfKeysIsRememberedInBoundedRoom(t *testing.T) {
	const flood = 20_000
	f := newFleet(t, "SELECT "+fleetColumns+", count(*) AS n FROM s GROUP BY id, TumblingWindow('2s')"+inSeconds+", MAXOUTOFORDERNESS='1s')", engine.Limits{MaxKeys: 10})
	f.run(0, flood, 1)
	saved := snapshot(t, f.pipeline)
	assert.Less(t, len(saved), 128<<10)
	inEachFormat(t, "refusals", func(t *testing.T, path string) {
		t.Helper()
		d := &driver{t: t, query: compile(t, "SELECT "+fleetColumns+", count(*) AS n FROM s GROUP BY id, TumblingWindow('2s')"+inSeconds+", MAXOUTOFORDERNESS='1s')"), pipeline: f.pipeline}
		d.restoreStored(path)
		assert.Equal(t, saved, snapshot(t, d.pipeline), "another process finds the same keys")
	})

	f.pipeline.SetLimits(engine.Limits{})
	f.run(0, flood+1000, 1)
	f.run(0, flood, 2)
	f.pipeline.Flush(epoch.Add(time.Second))
	newcomers := 0
	for id := range flood {
		require.Len(t, f.results[id], 2-f.refused[id])
		for _, r := range f.results[id] {
			require.Equal(t, 2, r.N)
		}
		newcomers += len(f.results[flood+id])
	}
	assert.Greater(t, newcomers, 980, "few are mistaken for a key that was refused")
}

func TestSettingLimitsAndReadingTheStateAllocateNothing(t *testing.T) {
	f := newFleet(t, "SELECT count(*) FROM s GROUP BY id", engine.Limits{})
	f.run(0, 10, 1)
	assert.Zero(t, testing.AllocsPerRun(10, func() { f.pipeline.SetLimits(engine.Limits{MaxStateBytes: f.pipeline.StateBytes()}) }))
	assert.Equal(t, f.pipeline.Stats().StateBytes, f.pipeline.StateBytes())
}

func TestAfterAFloodEveryKindOfWindowBecomesWholeAgain(t *testing.T) {
	const devices = 3000
	for _, rest := range []string{
		"window_end() / 1000000000 AS end FROM s GROUP BY id, SlidingWindow('3s', '1s')",
		"window_end() / 1000000000 + 1 AS end FROM s GROUP BY id, CountingWindow(3)",
		"window_end() / 1000000000 + 1 AS end FROM s GROUP BY id, GLOBAL WINDOW TRIGGER WHEN max(ts) % 3 = 2",
	} {
		f := newFleet(t, "SELECT id, count(*) AS n, window_start() / 1000000000 AS start, "+rest+inOrder+")", engine.Limits{MaxKeys: 100})
		f.run(0, devices, 4)
		assert.Equal(t, 100, f.whole(), rest)
		f.pipeline.SetLimits(engine.Limits{})
		f.run(0, devices, 8)
		assert.Len(t, f.results, devices, rest)
		f.requireFullWindows()
		for _, results := range f.results {
			for _, r := range results {
				require.True(t, r.N == 3 || r.Start < 0, "%+v: %s", r, rest)
			}
		}
	}
}

func TestASlidingWindowReservesItsPanes(t *testing.T) {
	f := newFleet(t, "SELECT count(*) FROM s GROUP BY id, SlidingWindow('100s', '1s')"+inOrder+")", engine.Limits{})
	f.run(0, 10, 1)
	expected := f.pipeline.StateBytes() + f.pipeline.ReservedBytes()
	f.run(0, 10, 150)
	assert.InEpsilon(t, expected, f.pipeline.StateBytes(), 0.2)
	f.pipeline.Flush(epoch)
	assert.Zero(t, f.pipeline.ReservedBytes())
}
