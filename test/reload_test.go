package test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/rulego/streamsql/functions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

// mortal is a sink that takes a while, and fails once it has been destroyed, as one with a connection does.
type mortal struct {
	nodeType  string
	delay     time.Duration
	destroyed atomic.Bool
}

func (m *mortal) New() types.Node                              { return &mortal{nodeType: m.nodeType, delay: m.delay} }
func (m *mortal) Type() string                                 { return m.nodeType }
func (m *mortal) Init(types.Config, types.Configuration) error { return nil }

func (m *mortal) Destroy() {
	m.destroyed.Store(true)
	<-time.After(50 * time.Millisecond)
}

func (m *mortal) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	<-time.After(m.delay)
	if m.destroyed.Load() {
		ctx.TellFailure(msg, errors.New("the connection is closed"))
	} else {
		ctx.TellNext(msg, "stored")
	}
}

func mortalSink(t *testing.T, delay time.Duration) node {
	t.Helper()
	nodeType := "test/" + t.Name()
	require.NoError(t, rulego.Registry.Register(&mortal{nodeType: nodeType, delay: delay}))
	t.Cleanup(func() { require.NoError(t, rulego.Registry.Unregister(nodeType)) })
	return node{ID: "sink", Type: nodeType}
}

func TestAHundredReloadsUnderLoadLoseNoRowAndFireNoWindowEarly(t *testing.T) {
	spellings := []string{
		"SELECT count(*) AS n, window_end() AS until FROM s WHERE id >= 0 GROUP BY TumblingWindow('250ms')",
		"select COUNT(*) as n, window_end() as until -- the same\nfrom stream where id>=0 group by TumblingWindow('250ms')",
	}
	for _, durable := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) { // which fails if a goroutine is left
			sink, dir := mortalSink(t, 150*time.Millisecond), ""
			if durable {
				dir = t.TempDir()
			}
			query := func(i int) node { return keeping(aggregator, spellings[i%2], dir, "maxKeys", 10+i/25) }
			h := start(t, []node{query(0), sink}, "q stream_event sink")
			var stop atomic.Bool
			var rounds atomic.Int64
			var senders sync.WaitGroup
			for range 3 {
				senders.Go(func() {
					for ; !stop.Load(); <-time.After(7 * time.Millisecond) {
						h.send(`[{"id":1},{"id":2},{"id":-1}]`, "x")
						rounds.Add(1)
					}
				})
			}
			var goroutines int
			for i := 1; i <= 100; i++ {
				pass(23 * time.Millisecond)
				switch i % 4 {
				case 0:
					require.NoError(t, h.reloadNode(t, query(i)))
				case 1:
					require.NoError(t, h.reloadNode(t, sink))
					fallthrough
				default:
					require.NoError(t, h.ReloadSelf(dsl(t, []node{query(i), sink}, "q stream_event sink")))
				}
				if i == 10 {
					goroutines = runtime.NumGoroutine()
				}
			}
			assert.Less(t, runtime.NumGoroutine(), goroutines+20)
			stop.Store(true)
			senders.Wait()
			pass(time.Minute)

			var rows float64
			windows := map[any]bool{}
			for _, result := range h.take("stored") {
				assert.NotContains(t, result.metadata, "flushed")
				until := column(t, "until", []string{result.data})[0]
				assert.NotContains(t, windows, until)
				windows[until], rows = true, rows+column(t, "n", []string{result.data})[0].(float64)
			}
			n := rounds.Load()
			assert.Greater(t, n, int64(500))
			assert.Equal(t, 2*n, int64(rows))
			figures := accounted(t, h, 2*n, n, reasons{"malformed": n})
			assert.Zero(t, figures.DeliveriesFailed+figures.DeliveriesRepeated)
		})
	}
}

// eitherReload runs a test with the reload of a chain, and with that of its first node.
func eitherReload(t *testing.T, test func(t *testing.T, reload reloader)) {
	t.Helper()
	for _, whole := range []bool{true, false} {
		t.Run(fmt.Sprint("whole chain: ", whole), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test(t, func(h *host, nodes []node, connections ...string) error {
					if whole {
						return h.ReloadSelf(dsl(t, nodes, connections...))
					}
					return h.reloadNode(t, nodes[0])
				})
			})
		})
	}
}

type reloader = func(h *host, nodes []node, connections ...string) error

func TestAReloadKeepsAJoinsRows(t *testing.T) {
	eitherReload(t, func(t *testing.T, reload reloader) {
		t.Helper()
		h := start(t, []node{sqlNode(join, unacked)})
		h.sendAs("cmd", ids(2))
		require.NoError(t, reload(h, []node{sqlNode(join, unacked, "queueSize", 7)}))
		h.sendAs("ack", `{"id":0}`)
		assert.Empty(t, h.take(streamEvent))
		pass(11 * time.Second)
		assert.Equal(t, []any{1.0}, column(t, "id", h.data(streamEvent)))
		accounted(t, h, 3, 0, nil)
	})
}

func TestAReloadKeepsAStreamTable(t *testing.T) {
	eitherReload(t, func(t *testing.T, reload reloader) {
		t.Helper()
		nodes := []node{withTable(keys{"source": "stream", "key": "id"})}
		h := start(t, nodes)
		h.sendAs("m", `{"id":1,"site":"north"}`)
		require.NoError(t, reload(h, nodes))
		assert.Equal(t, north, h.siteOf("1"))
	})
}

func TestKeptStateGetsTheNewTablesAndLimits(t *testing.T) {
	const bySite = "SELECT m.site AS site, count(*) AS n FROM stream s JOIN m ON s.id = m.id GROUP BY m.site, TumblingWindow('1h')"
	at := func(site string, maxKeys int) []node {
		return []node{sqlNode(aggregator, bySite, "maxKeys", maxKeys, "tables", []keys{{"name": "m", "rows": []keys{{"id": 1, "site": site}}}})}
	}
	eitherReload(t, func(t *testing.T, reload reloader) {
		t.Helper()
		h := start(t, at("north", 1))
		h.sendIDs(1)
		require.NoError(t, reload(h, at("south", 2)))
		h.sendIDs(1)
		require.NoError(t, reload(h, at("west", 2)))
		h.sendIDs(1)
		assert.Empty(t, h.take(streamEvent))
		assert.Equal(t, []any{"north", "south"}, h.flushed(t, "site"))
		accounted(t, h, 2, 0, reasons{"state_full": 1})
	})
}

func TestKeptStateGetsTheNewFunctions(t *testing.T) {
	// The one is called by its name, and the other by eKuiper's for it.
	for registered, called := range map[string]string{"scaled": "scaled", "octet_length": "numbytes"} {
		eitherReload(t, func(t *testing.T, reload reloader) {
			t.Helper()
			giving := func(n int) {
				functions.Unregister(registered)
				require.NoError(t, functions.RegisterCustomFunction(registered, functions.TypeCustom, "test", "", 1, 1,
					func(*functions.FunctionContext, []any) (any, error) { return n, nil }))
			}
			defer functions.Unregister(registered)
			nodes := []node{sqlNode(aggregator, "SELECT sum(v) AS total FROM (SELECT "+called+"(id) AS v FROM s) GROUP BY TumblingWindow('1h')")}
			giving(10)
			h := start(t, nodes)
			h.sendIDs(1)
			giving(200)
			require.NoError(t, reload(h, nodes))
			h.sendIDs(1)
			assert.Equal(t, []any{210.0}, h.flushed(t, "total"))
		})
	}
}

func TestAReloadDoesNotCopyTheStateOfAPlainQuery(t *testing.T) {
	const groups = 20_000
	nodes := []node{sqlNode(aggregator, "SELECT count(*) AS n FROM s GROUP BY id, TumblingWindow('1h')")}
	eitherReload(t, func(t *testing.T, reload reloader) {
		t.Helper()
		h, rows := start(t, nodes), make([]string, groups)
		for i := range rows {
			rows[i] = fmt.Sprintf(`{"id":%d}`, i)
		}
		h.send("[" + strings.Join(rows, ",") + "]")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		require.NoError(t, reload(h, nodes))
		runtime.ReadMemStats(&after)
		figures := weir.Metrics(h.RuleEngine)[0]
		assert.Equal(t, groups, figures.Keys)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(figures.StateBytes)/4)
	})
}

func TestAChangedQueryFlushesIntoTheNewChain(t *testing.T) {
	eitherReload(t, func(t *testing.T, reload reloader) {
		t.Helper()
		sink, dir := mortalSink(t, time.Second), t.TempDir()
		h := start(t, []node{keeping(aggregator, hourly, dir), sink}, "q stream_event sink")
		h.sendIDs(3)
		changed := []node{keeping(aggregator, hourly+", id", dir), sink}
		require.NoError(t, reload(h, changed, "q stream_event sink"))
		stored := h.take("stored")
		require.Len(t, stored, 1)
		assert.Equal(t, []any{3.0}, column(t, "n", []string{stored[0].data}))
		assert.Equal(t, "true", stored[0].metadata["flushed"])
		h.sendIDs(2)
		accounted(t, h, 5, 0, nil)

		h = start(t, []node{keeping(aggregator, hourly+", id", crashed(t, dir))})
		assert.Equal(t, []any{1.0, 2.0}, h.flushed(t, "id"))
		assert.Empty(t, h.log())
	})
}

func TestAReloadGivesUpNothingToADeadSink(t *testing.T) {
	eitherReload(t, func(t *testing.T, reload reloader) {
		t.Helper()
		sink, sinkNode := newValve(t, true)
		const perID = "SELECT id FROM s GROUP BY id, SessionWindow('1h')"
		h := start(t, []node{sqlNode(aggregator, perID, "queueSize", 2), sinkNode}, "q stream_event sink")
		var sent []any
		for id := range 10 {
			h.send(fmt.Sprintf(`{"id":%d}`, id))
			sent = append(sent, float64(id))
			pass(time.Second)
		}
		before := time.Now()
		require.NoError(t, reload(h, []node{sqlNode(aggregator, eachRow, "queueSize", 2), sinkNode}, "q stream_event sink"))
		assert.Less(t, time.Since(before), 7*time.Second)
		sink.open()
		h.send(`{"id":10}`)
		weir.Flush(h)
		assert.Equal(t, append(sent, 10.0), column(t, "id", h.data("stored")))
		accounted(t, h, 11, 0, nil)
	})
}

func TestAResultWhoseSinkIsReplacedUnderItIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(aggregator, eachRow), mortalSink(t, 5*time.Second)}, "q stream_event sink")
		sent := h.sendIDs(2)
		require.NoError(t, h.Reload())
		pass(time.Minute)
		assert.Equal(t, sent, column(t, "id", h.data("stored")))
		assert.EqualValues(t, 1, accounted(t, h, 2, 0, nil).DeliveriesRepeated)
	})
}

func TestAFailedReloadLeavesTheNodeAsItWas(t *testing.T) {
	for name, broken := range map[string]node{
		"bad SQL":      sqlNode(aggregator, "SELCT").named("last"),
		"unknown type": {ID: "last", Type: "test/none"},
		"the same id":  {ID: "q", Type: "test/none"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir, other := t.TempDir(), t.TempDir()
				h := start(t, []node{sqlNode(aggregator, hourly), keeping(aggregator, hourly, dir).named("kept")}, "q Success kept")
				h.sendIDs(2)
				require.Error(t, h.ReloadSelf(dsl(t, []node{keeping(aggregator, eachRow, other), sqlNode(aggregator, eachRow).named("kept"), broken})))
				require.Error(t, h.reloadNode(t, sqlNode(aggregator, "SELCT")))
				h.sendIDs(1)
				assert.Empty(t, h.take(streamEvent))
				accounted(t, h, 3, 0, nil)
				start(t, []node{keeping(aggregator, eachRow, other)}) // the failed load holds no lock

				require.Error(t, h.ReloadSelf(dsl(t, []node{sqlNode(aggregator, hourly), broken})))
				h.stop() // which must not be taken for the end of that reload
				assert.Equal(t, []any{3.0}, column(t, "n", h.data(streamEvent)))
				assert.Equal(t, []any{3.0}, start(t, []node{keeping(aggregator, hourly, dir).named("kept")}).flushed(t, "n"))
			})
		})
	}
}

func TestTwoEnginesWithOneChainIDShareNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := start(t, []node{sqlNode(aggregator, hourly)}), start(t, []node{sqlNode(aggregator, hourly)})
		first.sendIDs(1)
		second.sendIDs(2)
		require.NoError(t, errors.Join(second.Reload(), first.Reload()))
		assert.Equal(t, []any{1.0}, first.flushed(t, "n"))
		assert.Equal(t, []any{2.0}, second.flushed(t, "n"))
	})
}

func TestAReloadCanMoveTheStateOnAndOffTheDisk(t *testing.T) {
	eitherReload(t, func(t *testing.T, reload reloader) {
		t.Helper()
		first, second := t.TempDir(), t.TempDir()
		h := start(t, []node{sqlNode(aggregator, hourly)})
		for i, c := range []struct{ dir, durability string }{{first, "log"}, {second, "checkpoint"}, {second, "sync"}} {
			h.sendIDs(1)
			require.NoError(t, reload(h, []node{keeping(aggregator, hourly, c.dir, "durability", c.durability)}))
			assert.Equal(t, []any{float64(i + 1)}, start(t, []node{keeping(aggregator, hourly, crashed(t, c.dir))}).flushed(t, "n"))
		}
		require.NoError(t, reload(h, []node{sqlNode(aggregator, hourly)}))
		for _, left := range []string{first, second} {
			assert.Empty(t, start(t, []node{keeping(aggregator, hourly, left)}).flushed(t, "n"))
		}
		h.stop()
		assert.Equal(t, []any{3.0}, column(t, "n", h.data(streamEvent)))
		assert.Empty(t, h.log())
	})
}

func TestANodeOfAnotherTypeFlushesTheOneBeforeIt(t *testing.T) {
	eitherReload(t, func(t *testing.T, reload reloader) {
		t.Helper()
		h := start(t, []node{sqlNode(aggregator, hourly)})
		for _, next := range []node{sqlNode(transform, "SELECT count(*) AS n FROM s", "mode", "batch"), sqlNode(transform, "SELECT 7 AS n FROM s")} {
			h.send("{}")
			require.NoError(t, reload(h, []node{next}))
		}
		h.send("{}")
		assert.Equal(t, []any{1.0}, column(t, "n", h.data(streamEvent)))
		assert.Equal(t, `{} [{"n":1}] {"n":7}`, strings.Join(h.data(types.Success), " "))
		accounted(t, h, 3, 0, nil)
	})
}

func TestARemovedNodeIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := []node{sqlNode(aggregator, hourly), keeping(aggregator, hourly, t.TempDir()).named("kept")}
		h := start(t, nodes, "q Success kept")
		h.sendIDs(2)
		require.NoError(t, h.ReloadSelf(dsl(t, []node{mortalSink(t, 0)})))
		assert.Equal(t, []any{2.0}, column(t, "n", h.data(streamEvent)))
		require.NoError(t, h.ReloadSelf(dsl(t, nodes)))
		assert.Equal(t, []any{2.0}, h.flushed(t, "n"))
	})
}
