package engine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/engine"
)

func TestTheWaitForAPartitionGivesWayBeforeTheStateIsFull(t *testing.T) {
	const limit, windows, keys = 100 << 10, 200, 50
	pipeline := compile(t, "SELECT count(*) FROM s GROUP BY id, TumblingWindow('1m') WITH (TIMESTAMP='ts')").Start(engine.Sink{}, engine.Limits{MaxStateBytes: limit})
	pipeline.SetSourceState(epoch, engine.SourceState{CatchingUp: true, Waiting: []uint64{1, 2}})
	for i := range windows * keys {
		row := engine.Row{JSON: fmt.Appendf(nil, `{"id":%d,"ts":%d}`, i%keys, i/keys*60_000), Partition: 1}
		pipeline.Push(engine.Batch{Now: epoch, Rows: []engine.Row{row}})
		if i == 5*keys {
			assert.Zero(t, pipeline.Stats().Out, "while there is room, it waits")
		}
	}
	pipeline.Flush(epoch)
	stats := pipeline.Stats()
	assert.Equal(t, []int64{windows * keys, windows * keys}, []int64{stats.Used, stats.Out})
}
