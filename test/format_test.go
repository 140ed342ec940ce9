package test

import (
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

var addFixtures = flag.Bool("add-fixtures", false, "write the state fixture if it does not exist yet")

const format1, format2 = "../testdata/state/format1", "../testdata/state/format2"

func startFixtureChain(t *testing.T, dir, site string, sink node) *host {
	t.Helper()
	const eventTime = " WITH (TIMESTAMP='ts')"
	return start(t, []node{
		keeping(aggregator, "SELECT m.site AS site, count(*) AS n FROM stream s JOIN m ON s.id = m.id GROUP BY m.site, TumblingWindow('1s')"+eventTime, dir,
			"tables", []keys{{"name": "m", "rows": []keys{{"id": 1, "site": site}}}}),
		keeping(join, "SELECT c.id AS id FROM cmd c LEFT JOIN ack a WITHIN 1 HOURS ON c.id = a.id WHERE a.id IS NULL"+eventTime, dir).named("join"),
		keeping(aggregator, "SELECT max(id) AS id FROM s GROUP BY CountingWindow(1)"+eventTime, dir, "queueSize", 1).named("paused"),
		sink,
	}, "q stream_event sink", "q Failure sink", "join stream_event sink", "paused stream_event sink", "paused Failure sink")
}

// addFixture stores the remains of a crash, with every kind of file and record.
func addFixture(t *testing.T, path string, sink *valve, sinkNode node) {
	t.Helper()
	dir := t.TempDir()
	h := startFixtureChain(t, dir, "north", sinkNode)
	h.send(`[{"id":1,"ts":0,"pad":"` + strings.Repeat("x", 5000) + `"},{"id":1},{"id":1,"ts":1000}]`)
	h.publish("cmd", "t", `[{"id":1,"ts":0},{"id":2,"ts":0}]`, types.WithStartNode("join"))
	h.OnMsg(types.NewMsg(0, "reading", types.JSON, nil, `[{},{"id":1,"ts":0},{"id":2,"ts":0},{"id":3,"ts":0}]`), types.WithStartNode("paused"))
	pass(11 * time.Second)
	h.send(`{"id":1,"ts":1001}`)
	h.publish("ack", "t", `{"id":1,"ts":1}`, types.WithStartNode("join"))
	require.NoError(t, os.CopyFS(path, os.DirFS(crashed(t, dir))))
	sink.open()
	pass(time.Minute)
}

func TestAStoredStateOpens(t *testing.T) {
	for _, fixture := range []string{format1, format2} {
		checkFixture(t, fixture)
	}
}

func checkFixture(t *testing.T, fixture string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		sink, sinkNode := newValve(t, true)
		if _, err := os.Stat(fixture); err != nil && *addFixtures {
			addFixture(t, fixture, sink, sinkNode)
		}
		sink.open()
		h := startFixtureChain(t, crashed(t, fixture), "south", sinkNode)
		h.send(`{"id":1,"ts":1002}`)
		weir.Flush(h)
		stored := h.data("stored")
		slices.Sort(stored)
		const first, second = `,"window_id":"0_1000000000","timestamp":1000000000}`, `,"window_id":"1000000000_2000000000","timestamp":2000000000}`
		const instant = `,"window_id":"0_0","timestamp":0}]`
		assert.Equal(t, []string{
			`[{"id":1` + instant, `[{"id":1}]`, `[{"id":2` + instant, `[{"id":2}]`, `[{"id":3` + instant,
			`[{"site":"north","n":1` + first + `]`, `[{"site":"north","n":2` + second + `,{"site":"south","n":1` + second + `]`, `[{}]`,
		}, stored)
		assert.NotRegexp(t, "set aside|new ids", h.log())
		accounted(t, h, 1, 0, nil)
	})
}

func TestAStoredBacklogOpens(t *testing.T) {
	const fixture = format2 + "-backlog"
	synctest.Test(t, func(t *testing.T) {
		sink, sinkNode := newMoody(t, always(errors.New("bad")))
		run := func(dir string) *host {
			return start(t, []node{keeping(transform, "SELECT acc_sum(id) AS id FROM s", dir), sinkNode}, "q Success sink")
		}
		if _, err := os.Stat(fixture); err != nil && *addFixtures {
			dir := t.TempDir()
			h := run(dir)
			h.send(`{"id":1}`)
			pass(time.Second)
			sink.become(always(errRefused))
			h.send(`{"id":10}`, `{"id":100}`)
			require.NoError(t, os.CopyFS(fixture, os.DirFS(crashed(t, dir))))
		}
		sink.become(nil)
		h := run(crashed(t, fixture))
		h.send(`{"id":1000}`)
		pass(time.Second)
		assert.Equal(t, 1, weir.ResendDeadLetters(h))
		pass(time.Second)
		assert.Equal(t, []any{11.0, 111.0, 1111.0, 1.0}, h.ids(t, "stored"))
	})
}
