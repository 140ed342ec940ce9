package test

import (
	"encoding/json"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

// editor puts another chain in the place of a running one. chainIn returns that chain's nodes for a state directory.
type editor func(t *testing.T, h *host, dir string, chainIn func(dir string) []node, connections ...string) *host

func byReload(t *testing.T, h *host, dir string, chainIn func(string) []node, connections ...string) *host {
	t.Helper()
	require.NoError(t, h.ReloadSelf(dsl(t, chainIn(dir), connections...)))
	return h
}

func byNodeReload(t *testing.T, h *host, dir string, chainIn func(string) []node, _ ...string) *host {
	t.Helper()
	require.NoError(t, h.reloadNode(t, chainIn(dir)[0]))
	return h
}

func byRestart(t *testing.T, h *host, dir string, chainIn func(string) []node, connections ...string) *host {
	t.Helper()
	h.stop()
	return start(t, chainIn(dir), connections...)
}

func afterACrash(t *testing.T, _ *host, dir string, chainIn func(string) []node, connections ...string) *host {
	t.Helper()
	return start(t, chainIn(crashed(t, dir)), connections...)
}

// beforeACrash gives the last host what the one that died has delivered.
func beforeACrash(t *testing.T, h *host, dir string, chainIn func(string) []node, connections ...string) *host {
	t.Helper()
	byReload(t, h, dir, chainIn, connections...)
	pass(time.Second)
	last := afterACrash(t, h, dir, chainIn, connections...)
	h.mu.Lock()
	defer h.mu.Unlock()
	last.mu.Lock()
	defer last.mu.Unlock()
	last.endings, last.logs = append(last.endings, h.endings...), append(last.logs, h.logs...)
	return last
}

// eachEditor runs a test for every way in which an edit can come about. dir is empty for a node in memory.
func eachEditor(t *testing.T, test func(t *testing.T, dir string, edit editor)) {
	t.Helper()
	for name, edit := range map[string]editor{
		"in memory": byReload, "reload": byReload, "node reload": byNodeReload,
		"restart": byRestart, "after a crash": afterACrash, "before a crash": beforeACrash,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := ""
				if name != "in memory" {
					dir = t.TempDir()
				}
				test(t, dir, edit)
			})
		})
	}
}

func queryIn(nodeType, sql string, others ...node) func(dir string) []node {
	return func(dir string) []node { return append([]node{keeping(nodeType, sql, dir)}, others...) }
}

// resultRows returns the rows that have left by stream_event, without the columns that a node adds to a window's.
func (h *host) resultRows(t *testing.T) (rows []string) {
	t.Helper()
	for _, payload := range h.data(streamEvent) {
		var message []map[string]any
		require.NoError(t, json.Unmarshal([]byte(payload), &message))
		for _, row := range message {
			delete(row, "window_id")
			delete(row, "timestamp")
			text, err := json.Marshal(row)
			require.NoError(t, err)
			rows = append(rows, string(text))
		}
	}
	return rows
}

func TestAnEditOfAWindowIsTheSameHoweverItComes(t *testing.T) {
	const former = "SELECT d, sum(v) AS total, window_final() AS final FROM s GROUP BY d, TumblingWindow('1h') HAVING total > 1"
	for name, test := range map[string]struct {
		sql, logged string
		want        []string
	}{
		"a threshold and a name": {
			"SELECT d, sum(v) AS kwh FROM s WHERE v > 0 GROUP BY d, TumblingWindow('60m') HAVING kwh > 12",
			"keeps TumblingWindow('1h') by d, with sum(v)",
			[]string{`{"d":"a","kwh":15}`},
		},
		"an aggregate": {
			"SELECT d, sum(v) AS total, max(v) AS hi FROM s GROUP BY d, TumblingWindow('1h')",
			"starts afresh max(v)",
			[]string{`{"d":"a","hi":null,"total":15}`, `{"d":"b","hi":2,"total":2}`},
		},
		"an aggregate in HAVING": {
			"SELECT d, sum(v) AS total FROM s GROUP BY d, TumblingWindow('1h') HAVING max(v) > 3",
			"flushes TumblingWindow('1h')",
			[]string{`{"d":"a","final":false,"total":10}`, `{"d":"a","total":5}`},
		},
		"the keys": {
			"SELECT sum(v) AS total FROM s GROUP BY TumblingWindow('1h')",
			"flushes TumblingWindow('1h')",
			[]string{`{"d":"a","final":false,"total":10}`, `{"total":7}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachEditor(t, func(t *testing.T, dir string, edit editor) {
				t.Helper()
				h := start(t, queryIn(aggregator, former)(dir))
				h.send(`{"d":"a","v":4}`)
				pass(11 * time.Second) // so that one row is in a checkpoint, and one in the log
				h.send(`{"d":"a","v":6}`)

				h = edit(t, h, dir, queryIn(aggregator, test.sql))
				h.send(`{"d":"a","v":5}`, `{"d":"b","v":2}`)
				pass(time.Hour)
				assert.Equal(t, test.want, h.resultRows(t))
				assert.Contains(t, h.log(), test.logged)
				assert.Len(t, h.logs, 1)
			})
		})
	}
}

func TestAnAlarmThatIsOnClearsAfterItsThresholdIsRaised(t *testing.T) {
	alarm := func(threshold string) func(string) []node {
		return queryIn(transform, "SELECT hysteresis(t, "+threshold+", 70) OVER (PARTITION BY d) AS hot FROM s WHERE had_changed(true, hot) OVER (PARTITION BY d)")
	}
	eachEditor(t, func(t *testing.T, dir string, edit editor) {
		t.Helper()
		h := start(t, alarm("80")(dir))
		h.send(`{"d":"a","t":85}`)
		assert.Equal(t, []string{`{"hot":true}`}, h.data("Success"))
		h = edit(t, h, dir, alarm("90"))
		h.send(`{"d":"a","t":85}`, `{"d":"a","t":60}`, `{"d":"a","t":85}`, `{"d":"a","t":95}`)
		assert.Equal(t, []string{`{"hot":false}`, `{"hot":true}`}, h.data("Success"))
	})
}

func TestAJoinsRowsWaitThroughAnEdit(t *testing.T) {
	eachEditor(t, func(t *testing.T, dir string, edit editor) {
		t.Helper()
		h := start(t, queryIn(join, unacked)(dir))
		h.publish("cmd", "t", `[{"id":1},{"id":2}]`)
		h = edit(t, h, dir, queryIn(join, "SELECT c.id AS unanswered FROM cmd c LEFT JOIN ack a WITHIN 10 SECONDS ON c.id = a.id WHERE a.id IS NULL"))
		h.publish("ack", "t", `{"id":1}`)
		pass(time.Minute)
		assert.Equal(t, []string{`{"unanswered":2}`}, h.resultRows(t))
	})
}

func TestANodeOfAnotherTypeTakesOver(t *testing.T) {
	const running = "SELECT acc_sum(v) AS a FROM s"
	eachEditor(t, func(t *testing.T, dir string, edit editor) {
		t.Helper()
		_, sink := newValve(t, false)
		h := start(t, queryIn(transform, running, sink)(dir), "q Success sink")
		h.send(`{"v":10}`)
		assert.Equal(t, []string{`{"a":10}`}, h.data("stored"))

		h = edit(t, h, dir, queryIn(aggregator, "SELECT max(a) AS a FROM ("+running+") GROUP BY TumblingWindow('1h')", sink), "q Success sink")
		h.send(`{"v":1}`)
		assert.Equal(t, []any{11.0}, h.flushed(t, "a"))
	})
	eachEditor(t, func(t *testing.T, dir string, edit editor) {
		t.Helper()
		_, sink := newValve(t, false)
		h := start(t, queryIn(aggregator, hourly, sink)(dir), "q Success sink")
		h.sendIDs(2)
		h.take("stored")

		h = edit(t, h, dir, queryIn(transform, running, sink), "q Success sink")
		pass(time.Minute)
		assert.Equal(t, []any{2.0}, column(t, "n", h.data("stored")), "the window's result goes where the transform's do")
	})
}

func TestResultsThatAwaitDeliveryOutliveAnyEdit(t *testing.T) {
	for name, sql := range map[string]string{"kept": eachRow + " HAVING id > 99", "flushed": hourly} {
		t.Run(name, func(t *testing.T) {
			eachEditor(t, func(t *testing.T, dir string, edit editor) {
				t.Helper()
				sink, sinkNode := newValve(t, true)
				h := start(t, queryIn(aggregator, eachRow, sinkNode)(dir), "q stream_event sink")
				sent := h.sendIDs(5)
				h = edit(t, h, dir, queryIn(aggregator, sql, sinkNode), "q stream_event sink")
				sink.open()
				pass(5 * time.Minute)
				assert.Equal(t, sent, h.ids(t, "stored"))
			})
		})
	}
}

func TestAnEditThatDoesNotCompileLeavesTheStoredStateAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		h := start(t, queryIn(aggregator, hourly)(dir))
		h.sendIDs(2)
		h.stop()
		saved := read(t, stateFiles(t, dir, "checkpoint")[0])
		_, err := load(t, dsl(t, queryIn(aggregator, hourly+" HAVING")(dir)))
		require.Error(t, err)
		assert.Equal(t, saved, read(t, stateFiles(t, dir, "checkpoint")[0]))
		assert.Equal(t, []any{2.0}, start(t, queryIn(aggregator, hourly)(dir)).flushed(t, "n"))
	})
}

func TestAnEditMayDropTheTableThatTheFormerQueryJoined(t *testing.T) {
	eachEditor(t, func(t *testing.T, dir string, edit editor) {
		t.Helper()
		h := start(t, []node{keeping(aggregator, "SELECT m.site AS site, count(*) AS n FROM s JOIN m ON s.id = m.id GROUP BY m.site, TumblingWindow('1h')", dir,
			"tables", []keys{{"name": "m", "rows": []keys{{"id": 1, "site": "north"}}}})})
		h.send(`{"id":1}`, `{"id":1}`)
		h = edit(t, h, dir, queryIn(aggregator, hourly))
		h.send(`{"id":1}`)
		pass(time.Hour)
		assert.Equal(t, []string{`{"n":2,"site":"north"}`, `{"n":1}`}, h.resultRows(t))
	})
}

func TestAQueryOfFormat1CanBeEditedAfterItsFirstRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, sinkNode := newValve(t, false)
		dir := crashed(t, format1)
		startFixtureChain(t, dir, "south", sinkNode).stop()
		h := start(t, []node{keeping(join, "SELECT c.id AS unanswered FROM cmd c LEFT JOIN ack a WITHIN 1 HOURS ON c.id = a.id WHERE a.id IS NULL WITH (TIMESTAMP='ts')", dir).named("join")})
		assert.Equal(t, []any{2.0}, h.flushed(t, "unanswered"))
	})
}

// Format 1 holds no text of its query, so nothing can read that query's windows. Its finished results need none.
func TestAQueryOfFormat1ThatIsEditedAtTheUpgradeStillDeliversItsResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := crashed(t, format1)
		h := start(t, []node{keeping(aggregator, hourly, dir).named("paused")})
		pass(time.Minute)
		weir.Flush(h)
		assert.Contains(t, h.resultRows(t), `{"id":1}`)
		assert.Contains(t, h.log(), "set aside")
		files, err := os.ReadDir(dir + "/test/paused")
		require.NoError(t, err)
		assert.Regexp(t, "checkpoint.set-aside", files)
	})
}
