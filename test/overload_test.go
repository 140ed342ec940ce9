package test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

func TestASlowSinkGetsAThousandOfAThousandResultsInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := pacedSink(t, func(n int64) time.Duration { return time.Duration(n%7) * time.Second })
		h := start(t, []node{sqlNode(aggregator, eachRow, "queueSize", 10), slow}, "q stream_event sink")
		var sent []any
		for id := range 1000 {
			h.OnMsg(types.NewMsg(0, "reading", types.JSON, nil, fmt.Sprintf(`{"id":%d}`, id)))
			sent = append(sent, float64(id))
			require.LessOrEqual(t, figuresOf(t, h, "q").QueueDepth, 10+1)
		}
		pass(time.Hour)
		assert.Equal(t, sent, column(t, "id", h.data("stored")))
		assert.EqualValues(t, 1000, accounted(t, h, 1000, 0, nil).Out)
	})
}

func TestALargeWindowFiresNoFasterThanItsSinkTakesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := pacedSink(t, func(int64) time.Duration { return time.Second })
		h := start(t, []node{sqlNode(aggregator, "SELECT id FROM s GROUP BY id, SlidingWindow('100s', '1s') WITH (TIMESTAMP='ts')", "queueSize", 100), slow}, "q stream_event sink")
		h.send(strings.ReplaceAll(ids(50), "{", `{"ts":0,`))
		h.OnMsg(types.NewMsg(0, "reading", types.JSON, nil, `{"id":0,"ts":1000000}`))
		for range 101 {
			pass(time.Second)
			require.LessOrEqual(t, figuresOf(t, h, "q").QueueDepth, 100+50)
		}
		assert.Len(t, column(t, "id", h.data("stored")), 100*50)
		accounted(t, h, 51, 0, nil)
	})
}

func TestAResultIsSentAgainUntilItsBranchEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink, sinkNode := newValve(t, true)
		h := start(t, []node{sqlNode(aggregator, eachRow, "deliveryTimeout", "10s"), sinkNode}, "q stream_event sink")
		sent := h.sendIDs(2)
		for i, wait := range []time.Duration{10, 10, 20, 40, 80, 160, 160} {
			pass(wait*time.Second - 1)
			require.Len(t, sink.ids(), i+1)
			pass(1)
		}
		sink.open()
		pass(160 * time.Second)
		assert.Equal(t, sent, column(t, "id", h.data("stored")))
		assert.Len(t, slices.Compact(sink.ids()), 2)
		assert.EqualValues(t, 8, accounted(t, h, 2, 0, nil).DeliveriesRepeated)
		assert.Contains(t, h.log(), "it has not answered within deliveryTimeout")
	})
}

func TestALateEndOfAnEarlierAttemptIsADelivery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(aggregator, eachRow), pacedSink(t, func(int64) time.Duration { return 40 * time.Second })}, "q stream_event sink")
		h.sendIDs(2)
		pass(time.Hour)
		assert.Equal(t, []any{1.0, 1.0, 2.0, 2.0}, column(t, "id", h.data("stored")))
	})
}

func TestASinkThatPanicsGetsTheResultAgain(t *testing.T) {
	for name, connections := range map[string][]string{
		"alone": {"q stream_event sink"}, "beside a branch that ends": {"q stream_event sink", "q stream_event other"},
		"further down": {"q stream_event other", "other Success sink"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var seen atomic.Int64
				fragile := sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
					if seen.Add(1) <= 3 {
						panic("boom")
					}
					ctx.TellNext(msg, "stored")
				})
				h := start(t, []node{sqlNode(aggregator, eachRow), sqlNode(transform, "SELECT * FROM s").named("other"), fragile}, connections...)
				sent := h.sendIDs(2)
				pass(time.Second)
				assert.Equal(t, sent, column(t, "id", h.data("stored")))
				assert.EqualValues(t, 3, accounted(t, h, 2, 0, nil).DeliveriesRepeated+figuresOf(t, h, "other").DeliveriesRepeated)
				assert.Contains(t, h.log(), "panicked: boom")
			})
		})
	}
}

func TestAFullBacklogMakesInputWaitAndThenRefusesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink, sinkNode := newValve(t, true)
		h := start(t, []node{sqlNode(aggregator, eachRow, "queueSize", 3, "maxBacklogBytes", 1, "flushOn", "end"), sinkNode}, "q stream_event sink")
		before := time.Now()
		sent := h.sendIDs(10)
		h.sendAs("end", "")
		assert.Equal(t, 90*time.Second, time.Since(before), "a timeout for the first result, and two for the next, which finds no room")
		failures := h.take(types.Failure)
		require.Len(t, failures, 5+1)
		assert.Equal(t, "overloaded", failures[5].metadata["reason"])

		sink.open()
		pass(2 * time.Minute)
		h.send(`{"id":11}`)
		h.sendAs("end", "")
		assert.Equal(t, append(sent[:5], 11.0), column(t, "id", h.data("stored")))
		accounted(t, h, 6, 0, reasons{"overloaded": 5})
	})
}

func TestTheMessagesThatWaitForRoomAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const messages, waiting = 4200, 4096
		sink, sinkNode := newValve(t, true)
		h := start(t, []node{sqlNode(transform, hot, "queueSize", 1), sinkNode}, "q Failure sink")
		h.send(`[{"t":1},7]`, `[{"t":1},7]`)
		for range messages {
			// This way in has no gate to hold the sender back.
			h.RootRuleContext().TellNode(t.Context(), "q", types.NewMsg(0, "reading", types.JSON, nil, `{"t":1}`), true, nil, nil)
		}
		synctest.Wait()
		accounted(t, h, 2, 0, reasons{"malformed": 2, "overloaded": messages - waiting})
		sink.open()
		pass(time.Minute)
		accounted(t, h, 2+waiting, 0, reasons{"malformed": 2, "overloaded": messages - waiting})
	})
}

func TestWaitingInAnotherNodeIsNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{
			sqlNode(aggregator, "SELECT id FROM s GROUP BY id, TumblingWindow('1s')", "queueSize", 1).named("first"),
			sqlNode(aggregator, eachRow, "queueSize", 1), pacedSink(t, func(int64) time.Duration { return 20 * time.Second }),
		}, "first stream_event q", "q stream_event sink")
		for range 4 {
			h.send(ids(10))
			pass(time.Second)
		}
		pass(time.Hour)
		assert.Len(t, h.take("stored"), 40)
		assert.Zero(t, figuresOf(t, h, "first").DeliveriesRepeated)
		accounted(t, h, 40, 0, nil)
	})
}

func TestALoopThroughASecondNodeDoesNotWaitForItself(t *testing.T) {
	// Each node rejects a part of what the other sends it, until the rows have been round three times.
	synctest.Test(t, func(t *testing.T) {
		const repair = "SELECT * FROM s WHERE sqrt(v) >= 0"
		again := sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
			<-time.After(time.Millisecond)
			msg.SetData(strings.NewReplacer("-1", "0", "-2", "-1", "-3", "-2", "-4", "-3").Replace(msg.GetData()))
			ctx.TellNext(msg, "fixed")
		})
		h, err := load(t, dsl(t, []node{
			sqlNode(transform, repair, "queueSize", 1), sqlNode(transform, repair, "queueSize", 1).named("second"), again, again.named("back"),
		}, "q Failure sink", "sink fixed second", "second Failure back", "back fixed q"), func(config *types.Config) error { config.AllowCycle = true; return nil })
		require.NoError(t, err)
		before := time.Now()
		var senders sync.WaitGroup
		for range 20 {
			senders.Go(func() { h.send(`[{"v":0},{"v":-1},{"v":-2},{"v":-3},{"v":-4}]`) })
		}
		senders.Wait()
		pass(time.Second)
		assert.Less(t, time.Since(before), 2*time.Second)
		accounted(t, h, 20*3, 0, reasons{"function": 20 * (4 + 2)})
	})
}

func TestMetricsNeverWaitForASink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, sinkNode := newValve(t, true)
		const query = "SELECT id FROM s WHERE id > 0 GROUP BY id, TumblingWindow('1s') WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS=0)"
		h := start(t, []node{sqlNode(aggregator, query, "queueSize", 1), sinkNode}, "q stream_event sink")
		assert.False(t, figuresOf(t, h, "q").HasWatermark)
		for id := range 5 {
			h.OnMsg(types.NewMsg(0, "reading", types.JSON, nil, fmt.Sprintf(`{"id":%d,"ts":%d}`, id, time.Now().UnixMilli()+int64(id-10)*1000)))
		}
		synctest.Wait()
		before := time.Now()
		figures := accounted(t, h, 3, 1, nil)
		assert.Equal(t, before, time.Now())
		assert.Equal(t, []any{aggregator, 2, 1, true, 7 * time.Second, false},
			[]any{figures.Type, figures.QueueDepth, figures.Keys, figures.HasWatermark, figures.WatermarkLag, figures.Durable})
		assert.Positive(t, figures.StateBytes)
		weir.Flush(h)
		assert.Positive(t, figuresOf(t, h, "q").Abandoned)
	})
}

func TestEveryRowOfAFailedMessageIsCountedAsRejected(t *testing.T) {
	large := fmt.Sprintf(`{"a":[%s0],"text":%q}`, strings.Repeat("0,", 39), strings.Repeat("x", 1<<20))
	h := start(t, []node{sqlNode(transform, "SELECT unnest(a) AS a, text FROM s WHERE a IS NOT NULL")})
	h.send(large, `[{},7,`+large+`,{}]`, `[{},{"a":[1]}]`, "[")
	accounted(t, h, 1, 1, reasons{"too_large": 5, "malformed": 1})

	h = start(t, []node{sqlNode(transform, "SELECT id FROM s WHERE id > 0 GROUP BY id", "mode", "batch", "maxKeys", 2)})
	h.send(ids(3), ids(5), `[{"id":1},7]`)
	accounted(t, h, 3, 1, reasons{"state_full": 5, "malformed": 1})
}
