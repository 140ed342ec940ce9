package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// commands sends a command every millisecond, each with a new id, and acknowledges nine in ten half a span later.
type commands struct {
	pipeline *engine.Pipeline
	batch    engine.Batch
	keys     int64
	sent     int64
}

// startCommands returns a join that holds about that many keys on its left side.
func startCommands(b *testing.B, keys int64) *commands {
	b.Helper()
	query, err := engine.Compile(fmt.Sprintf("SELECT c.id, c.device FROM cmd c LEFT JOIN ack a WITHIN '%dms' ON c.id = a.id WHERE a.id IS NULL", keys))
	require.NoError(b, err)
	c := &commands{keys: keys, batch: engine.Batch{Now: time.UnixMilli(firstTime), Rows: make([]engine.Row, 1)}}
	c.pipeline = query.Start(engine.Sink{Reject: func(r engine.Rejection) { b.Error(r) }}, engine.Limits{})
	return c
}

func (c *commands) push(stream string, id int64) {
	row := &c.batch.Rows[0]
	row.Stream, row.JSON = stream, append(strconv.AppendInt(append(row.JSON[:0], `{"id":"cmd-`...), id, 10), `","device":"dev-0042","action":"open"}`...)
	c.pipeline.Push(c.batch)
}

func (c *commands) send(count int64) {
	for end := c.sent + count; c.sent < end; c.sent++ {
		c.batch.Now = c.batch.Now.Add(time.Millisecond)
		c.push("cmd", c.sent)
		if c.sent%10 != 0 && c.sent >= c.keys/2 {
			c.push("ack", c.sent-c.keys/2)
		}
	}
}

// BenchmarkJoin measures a row in the steady state, in which one expires for each that arrives;
// a step of the clock at which nothing is due; and the heap, before and after the streams fall silent.
func BenchmarkJoin(b *testing.B) {
	for _, keys := range []int64{1000, 100_000} {
		b.Run(fmt.Sprint(keys, "-keys"), func(b *testing.B) {
			before, c := liveHeap(), startCommands(b, keys)
			c.send(3 * keys)
			warm := c.pipeline.Stats()
			for b.Loop() {
				c.send(200_000)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.Elapsed())/float64(c.pipeline.Stats().In-warm.In), "ns/row")
			b.ReportMetric(float64(liveHeap()-before)/(1<<20), "MiB-busy")

			const ticks = 500_000
			start := time.Now()
			for range ticks {
				c.batch.Now = c.batch.Now.Add(time.Nanosecond)
				c.pipeline.Advance(c.batch.Now)
			}
			b.ReportMetric(float64(time.Since(start))/ticks, "ns/tick")

			c.pipeline.Advance(c.batch.Now.Add(time.Hour))
			b.ReportMetric(float64(liveHeap()-before)/(1<<20), "MiB-silent")
			stats := c.pipeline.Stats()
			require.Zero(b, stats.StateBytes)
			require.Equal(b, c.sent, stats.Joins[0].Matched+stats.Out, "each command is acknowledged or reported")
		})
	}
}
