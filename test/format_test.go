package test

import (
	"flag"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

var addFixtures = flag.Bool("add-fixtures", false, "write the state fixture if it does not exist yet")

const format1 = "../testdata/state/format1"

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

// addFormat1 stores the remains of a crash, with every kind of file and record.
func addFormat1(t *testing.T, sink *valve, sinkNode node) {
	t.Helper()
	dir := t.TempDir()
	h := startFixtureChain(t, dir, "north", sinkNode)
	h.send(`[{"id":1,"ts":0},{"id":1},{"id":1,"ts":1000}]`)
	h.publish("cmd", "t", `[{"id":1,"ts":0},{"id":2,"ts":0}]`, types.WithStartNode("join"))
	h.OnMsg(types.NewMsg(0, "reading", types.JSON, nil, `[{},{"id":1,"ts":0},{"id":2,"ts":0},{"id":3,"ts":0}]`), types.WithStartNode("paused"))
	pass(11 * time.Second)
	h.send(`{"id":1,"ts":1001}`)
	h.publish("ack", "t", `{"id":1,"ts":1}`, types.WithStartNode("join"))
	require.NoError(t, os.CopyFS(format1, os.DirFS(crashed(t, dir))))
	sink.open()
	pass(time.Minute)
}

func TestAStoredStateOfFormat1Opens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink, sinkNode := newValve(t, true)
		if _, err := os.Stat(format1); err != nil && *addFixtures {
			addFormat1(t, sink, sinkNode)
		}
		sink.open()
		h := startFixtureChain(t, crashed(t, format1), "south", sinkNode)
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
