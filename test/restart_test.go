package test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/rulego/streamsql/functions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

func keeping(nodeType, sql, dir string, more ...any) node {
	return sqlNode(nodeType, sql, append(more, "stateDir", dir)...)
}

func TestAStopSavesAWindowThatFiresAfterTheRestartWithNoInput(t *testing.T) {
	for _, durability := range []string{"checkpoint", "log", "sync"} {
		synctest.Test(t, func(t *testing.T) {
			nodes := []node{keeping(aggregator, hourly, t.TempDir(), "durability", durability)}
			for range 2 {
				h := start(t, nodes)
				h.send("{}", "[{},{},7]")
				accounted(t, h, 3, 0, reasons{"malformed": 1})
				weir.Drain(h)
				h.stop()
				assert.Empty(t, h.take(streamEvent))
			}
			h := start(t, nodes)
			pass(time.Hour)
			results := h.take(streamEvent)
			require.Len(t, results, 1)
			assert.Equal(t, []any{6.0}, column(t, "n", []string{results[0].data}))
			assert.NotContains(t, results[0].metadata, "flushed")
			accounted(t, h, 0, 0, nil)
			assert.Empty(t, h.log())
		})
	}
}

func TestACrashLosesWhatTheDurabilitySays(t *testing.T) {
	for durability, want := range map[string]float64{"checkpoint": 2, "log": 5, "sync": 5} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			h := start(t, []node{keeping(aggregator, hourly, dir, "durability", durability)})
			h.send("{}", "{}")
			pass(10 * time.Second)
			h.send("{}", "[{},{}]", "x")
			accounted(t, h, 5, 0, reasons{"malformed": 1})

			h = start(t, []node{keeping(aggregator, hourly, crashed(t, dir), "durability", durability)})
			assert.Equal(t, []any{want}, h.flushed(t, "n"), durability)
			accounted(t, h, 0, 0, nil)
			assert.Empty(t, h.log())
		})
	}
}

func TestUndeliveredMessagesOutliveAStopAndACrash(t *testing.T) {
	for _, end := range []string{"stop", "crash", "crash after a checkpoint"} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			sink, sinkNode := newValve(t, true)
			chain := func() *host {
				return start(t, []node{keeping(aggregator, eachRow, dir), sinkNode}, "q stream_event sink", "q Failure sink")
			}
			h := chain()
			h.publish("reading", "secret-token", `[{"id":1},7,{"id":2,"pad":"`+strings.Repeat("x", 10_000)+`"}]`)
			assert.Equal(t, 3, accounted(t, h, 2, 0, reasons{"malformed": 1}).QueueDepth)
			before := time.Now()
			switch end {
			case "stop":
				h.stop()
				assert.Less(t, time.Since(before), 5*time.Second)
				assert.NotContains(t, h.log(), "abandoned")
			case "crash after a checkpoint":
				pass(10 * time.Second)
				assert.Empty(t, stateFiles(t, dir, "log-*"))
			}
			dir = crashed(t, dir)
			for _, path := range stateFiles(t, dir, "*") {
				assert.NotContains(t, string(read(t, path)), "secret-token")
			}

			sink.open()
			h = chain()
			pass(time.Second)
			stored := h.take("stored")
			require.Len(t, stored, 3, end)
			assert.Equal(t, []any{1.0, 2.0}, column(t, "id", []string{stored[0].data, stored[1].data}))
			assert.Equal(t, sink.ids()[0], stored[0].metadata["resultId"])
			assert.Equal(t, "reading [7] malformed", stored[2].msgType+" "+stored[2].data+" "+stored[2].metadata["reason"])

			dir = crashed(t, dir)
			h = chain()
			pass(time.Minute)
			assert.Empty(t, h.take("stored"), "what was delivered is not sent again")
		})
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

func TestAStepThatWaitsForRoomIsSavedHalfDone(t *testing.T) {
	const perKey = "SELECT id, count(*) AS n FROM s GROUP BY id, SlidingWindow('10s', '1s') WITH (TIMESTAMP='ts')"
	input := `[{"id":1,"ts":0},{"id":2,"ts":0},{},{"id":1,"ts":20000},{},{"id":3,"ts":40000}]`
	var want []string
	for _, wait := range []time.Duration{never, 0, 10 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			sink, sinkNode := newValve(t, wait != never)
			chain := func() *host {
				return start(t, []node{keeping(aggregator, perKey, dir, "queueSize", 3), sinkNode}, "q stream_event sink", "q Failure sink")
			}
			h := chain()
			h.OnMsg(types.NewMsg(0, "reading", types.JSON, nil, input))
			if wait != never {
				pass(wait)
				assert.Empty(t, h.take(types.Success))
				dir = crashed(t, dir)
				h.stop()
				assert.Len(t, h.take(types.Success), 1, "a stop answers the message, since it has its rows")
				sink.open()
				h = chain()
			}
			synctest.Wait()
			weir.Flush(h)
			got := h.data("stored")
			if wait == never {
				want = got
				require.Len(t, want, 31)
				accounted(t, h, 4, 0, reasons{"no_timestamp": 2})
			} else {
				assert.Equal(t, want, got)
				assert.NotContains(t, h.log(), "new ids")
			}
		})
	}
}

func TestAnIDIsNotGivenAgainAfterInputWasLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, seen := t.TempDir(), map[string]bool{}
		h := start(t, []node{keeping(aggregator, eachRow, dir, "durability", "checkpoint")})
		h.sendIDs(1)
		pass(10 * time.Second)
		for range 3 {
			h.sendIDs(2)
			left := crashed(t, dir)
			for _, result := range h.take(streamEvent) {
				assert.NotContains(t, seen, result.metadata["resultId"])
				seen[result.metadata["resultId"]] = true
			}
			dir, h = left, start(t, []node{keeping(aggregator, eachRow, left, "durability", "checkpoint")})
		}
		assert.Len(t, seen, 7)
	})
}

func TestAReplayJoinsTheTableAsItWas(t *testing.T) {
	const sites = "SELECT max(m.site) AS site FROM stream s JOIN m ON s.id = m.id GROUP BY CountingWindow(1)"
	synctest.Test(t, func(t *testing.T) {
		dir, table := t.TempDir(), write(t, filepath.Join(t.TempDir(), "m.csv"), northCSV)
		sink, sinkNode := newValve(t, true)
		chain := func() *host {
			tables := []keys{{"name": "m", "source": "file", "path": table, "refresh": "2s"}}
			return start(t, []node{keeping(aggregator, sites, dir, "tables", tables), sinkNode}, "q stream_event sink")
		}
		h := chain()
		h.sendIDs(1)
		write(t, table, southCSV)
		pass(3 * time.Second)
		h.sendIDs(2)
		accounted(t, h, 2, 1, nil)
		dir = crashed(t, dir)
		write(t, table, "id,site\n1,west\n2,east\n")

		sink.open()
		h = chain()
		h.sendIDs(2)
		weir.Flush(h)
		assert.Equal(t, []any{"north", "south", "west", "east"}, column(t, "site", h.data("stored")))
		assert.Len(t, stateFiles(t, dir, "tables-*"), 1)
		assert.Empty(t, h.log())
	})
}

func TestAReplayThatComesOutDifferentlyLosesNothingAndSharesNoID(t *testing.T) {
	var factor atomic.Int64
	require.NoError(t, functions.RegisterCustomFunction("scaled", functions.TypeMath, "test", "", 1, 1,
		func(_ *functions.FunctionContext, args []any) (any, error) {
			return args[0].(float64) * float64(factor.Load()), nil
		}))
	defer functions.Unregister("scaled")
	const scaled = "SELECT max(scaled(id)) AS id FROM s GROUP BY CountingWindow(1)"
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		factor.Store(1)
		h := start(t, []node{keeping(aggregator, scaled, dir)})
		h.sendIDs(2)
		dir = crashed(t, dir)
		before := h.take(streamEvent)

		factor.Store(10)
		h = start(t, []node{keeping(aggregator, scaled, dir)})
		weir.Flush(h)
		after, ids := h.take(streamEvent), map[string]bool{}
		require.Len(t, after, 2)
		assert.Equal(t, []any{10.0, 20.0}, column(t, "id", []string{after[0].data, after[1].data}))
		for _, result := range append(before, after...) {
			ids[result.metadata["resultId"]] = true
		}
		assert.Len(t, ids, 4)
		assert.Contains(t, h.log(), "2 messages go out with new ids")
	})
}

func TestAReplayKeepsTheLimitsThatRowsMet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		h := start(t, []node{keeping(aggregator, hourly+", id", dir, "maxKeys", 2)})
		h.sendIDs(3)
		accounted(t, h, 2, 0, reasons{"state_full": 1})
		h = start(t, []node{keeping(aggregator, hourly+", id", crashed(t, dir))})
		h.send(`{"id":4}`)
		assert.Equal(t, []any{1.0, 2.0, 4.0}, h.flushed(t, "id"))
	})
}

func TestATransformKeepsItsStreamTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, table := t.TempDir(), keys{"source": "stream", "key": "id"}
		h := start(t, []node{withTable(table, "stateDir", dir)})
		h.sendAs("m", `{"id":1,"site":"north"}`)
		h = start(t, []node{withTable(table, "stateDir", crashed(t, dir))})
		assert.Equal(t, north, h.siteOf("1"))
		accounted(t, h, 1, 0, nil)
	})
}

func TestDowntimeIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := []node{keeping(aggregator, hourly+" WITH (TIMESTAMP='ts', IDLETIMEOUT='1m')", t.TempDir())}
		h := start(t, nodes)
		h.send(`{"ts":0}`)
		h.stop()
		pass(24 * time.Hour)
		h = start(t, nodes)
		pass(time.Second)
		h.send(`{"ts":1}`)
		pass(time.Hour)
		assert.Equal(t, []any{2.0}, column(t, "n", h.data(streamEvent)))
		accounted(t, h, 1, 0, nil)
	})
}

// written describes every file under dir.
func written(t *testing.T, dir string) (files []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		info, _ := entry.Info()
		if err == nil && !entry.IsDir() {
			files = append(files, fmt.Sprint(path[len(dir):], " ", info.Size(), " ", info.ModTime()))
		}
		return err
	}))
	return files
}

func TestAnIdleNodeWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		nodes := []node{keeping(aggregator, "SELECT count(*) AS n FROM s GROUP BY SessionWindow('24h')", dir)}
		h := start(t, nodes)
		pass(time.Hour)
		assert.Len(t, written(t, dir), 1, "only the lock")
		h.send("{}")
		pass(13 * time.Second)
		figures := accounted(t, h, 1, 0, nil)
		assert.True(t, figures.Durable)
		assert.Equal(t, 3*time.Second, figures.CheckpointAge)
		before := written(t, dir)
		pass(time.Hour)
		require.NoError(t, h.Reload())
		h.stop()
		h = start(t, nodes)
		pass(time.Hour)
		h.stop()
		assert.Equal(t, before, written(t, dir))
	})
}

func TestAStateHasOneOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := []node{keeping(aggregator, hourly, t.TempDir())}
		first := start(t, nodes)
		first.send("{}")
		_, err := load(t, dsl(t, nodes))
		require.ErrorContains(t, err, "in use by another process")
		first.send("{}")
		first.stop()
		assert.Equal(t, []any{2.0}, start(t, nodes).flushed(t, "n"))
	})
}

func TestIDsStayInsideTheStateDirectory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent := t.TempDir()
		dir := filepath.Join(parent, "a", "b")
		text := dsl(t, []node{keeping(aggregator, hourly, dir).named("../x")})
		h, err := load(t, []byte(strings.Replace(string(text), `"id":"test"`, `"id":".."`, 1)))
		require.NoError(t, err)
		h.send("{}")
		h.stop()
		assert.FileExists(t, filepath.Join(dir, "%2E%2E", "%2E%2E%2Fx", "checkpoint"))
		assert.Len(t, written(t, parent), 2)
	})
}

func TestAStateDirectoryThatCannotBeUsedIsRefusedAtLoad(t *testing.T) {
	allowed := t.TempDir()
	confined := func(config *types.Config) error {
		config.Properties = types.Properties{"filePathWhitelist": allowed}
		return nil
	}
	for dir, want := range map[string]string{t.TempDir(): "outside the host's filePathWhitelist", write(t, filepath.Join(allowed, "file"), ""): "not a directory"} {
		_, err := load(t, dsl(t, []node{keeping(aggregator, hourly, dir)}), confined)
		assert.ErrorContains(t, err, want)
	}
}

func TestAQueryWithNoStateKeepsNone(t *testing.T) {
	dir := t.TempDir()
	h := start(t, []node{keeping(transform, hot, dir)})
	h.send(`{"t":1}`)
	assert.Empty(t, h.log())
	assert.Empty(t, written(t, dir))
}

func TestWhatIsFlushedAtAStopReachesTheNodeThatSavesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink, sinkNode := newValve(t, true)
		nodes := []node{
			sqlNode(aggregator, "SELECT id FROM s GROUP BY id, SessionWindow('1h')").named("first"),
			keeping(aggregator, eachRow, t.TempDir(), "queueSize", 2), sinkNode,
		}
		h := start(t, nodes, "first stream_event q", "q stream_event sink")
		sent := h.sendIDs(20)
		h.stop()
		assert.Empty(t, h.log())
		sink.open()
		h = start(t, nodes, "first stream_event q", "q stream_event sink")
		weir.Flush(h)
		assert.Equal(t, sent, column(t, "id", h.data("stored")))
	})
}

func TestARestoredResultFindsAChainThatLoadsAfterItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := []node{keeping(aggregator, hourly, t.TempDir()), {"call", "flow", keys{"targetId": "called"}}}
		h := start(t, nodes)
		h.sendIDs(2)
		h.stop()
		pass(2 * time.Hour)

		pool := ruleengine.NewPool()
		defer pool.Stop()
		_, err := pool.New("test", dsl(t, nodes, "q stream_event call"))
		require.NoError(t, err)
		pass(500 * time.Millisecond)
		sink, sinkNode := newValve(t, false)
		_, err = pool.New("called", []byte(strings.Replace(string(dsl(t, []node{sinkNode})), `"id":"test"`, `"id":"called"`, 1)))
		require.NoError(t, err)
		pass(time.Second)
		assert.Len(t, sink.ids(), 1)
	})
}

func TestAResultThatMeetsADestroyedSinkAtAStopIsSaved(t *testing.T) {
	for range 10 { // RuleGo destroys nodes in a random order
		t.Run("", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				nodes, pool := []node{keeping(aggregator, eachRow, t.TempDir()), mortalSink(t, 15*time.Millisecond)}, ruleengine.NewPool()
				first, config := new(host), rulego.NewConfig()
				config.Logger, config.OnEnd = logger{config.Logger, first}, first.record
				var err error
				first.RuleEngine, err = pool.New("test", dsl(t, nodes, "q stream_event sink"), types.WithConfig(config))
				require.NoError(t, err)
				sent := first.sendIDs(30)
				pool.Stop()
				second := start(t, nodes, "q stream_event sink")
				weir.Drain(second)
				assert.Equal(t, sent, column(t, "id", append(first.data("stored"), second.data("stored")...)))
			})
		})
	}
}

func TestTheLogHasTheMetadataThatTheQueryReadsAndNoOther(t *testing.T) {
	const byTopic = "SELECT meta(topic) AS topic, count(*) AS n FROM s GROUP BY meta(topic), TumblingWindow('1h')"
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		h := start(t, []node{keeping(aggregator, byTopic, dir)})
		for _, topic := range []string{"a", "", "a"} {
			h.OnMsgAndWait(types.NewMsg(0, "reading", types.JSON, types.BuildMetadata(map[string]string{"topic": topic, "token": "secret"}), "[{},{}]"))
		}
		accounted(t, h, 6, 0, nil)
		dir = crashed(t, dir)
		assert.NotContains(t, string(read(t, stateFiles(t, dir, "log-*")[0])), "secret")
		h = start(t, []node{keeping(aggregator, byTopic, dir)})
		weir.Flush(h)
		results := h.data(streamEvent)
		assert.ElementsMatch(t, []any{"a", ""}, column(t, "topic", results))
		assert.ElementsMatch(t, []any{4.0, 2.0}, column(t, "n", results))
	})
}

func TestCheckpointsWriteNoMoreThanTheLogDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		h := start(t, []node{keeping(aggregator, "SELECT count(*) FROM s GROUP BY id, TumblingWindow('1000h')", dir)})
		h.send(ids(5000))
		var log, checkpoints, lastLog int
		var last string
		for range 2000 {
			h.send(ids(20))
			size := 0
			for _, path := range stateFiles(t, dir, "log-*") {
				size += len(read(t, path))
			}
			log += size - lastLog
			pass(10 * time.Second)
			lastLog = size
			if len(stateFiles(t, dir, "log-*")) == 0 {
				last, lastLog = string(read(t, stateFiles(t, dir, "checkpoint")[0])), 0
				checkpoints += len(last)
			}
		}
		assert.Greater(t, checkpoints, len(last), "there have been several")
		assert.LessOrEqual(t, checkpoints, log+len(last))
	})
}
