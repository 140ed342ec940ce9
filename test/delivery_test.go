package test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

const (
	eachRow = "SELECT max(id) AS id FROM s GROUP BY CountingWindow(1)"
	never   = time.Duration(-1)
)

// pacedSink takes delay(n) over its nth message, from 1, and ends it by "stored".
func pacedSink(t *testing.T, delay func(n int64) time.Duration) node {
	t.Helper()
	var seen atomic.Int64
	return sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
		if d := delay(seen.Add(1)); d != never {
			<-time.After(d)
			ctx.TellNext(msg, "stored")
		}
	})
}

// sendIDs sends the ids from 1 to n, one a message, and returns them.
func (h *host) sendIDs(n int) (sent []any) {
	for id := 1; id <= n; id++ {
		h.send(fmt.Sprintf(`{"id":%d}`, id))
		sent = append(sent, float64(id))
	}
	return sent
}

// eitherWay runs a test with each call that waits for delivery in a hurry. end returns the virtual time that it took.
func eitherWay(t *testing.T, test func(t *testing.T, end func(*host) time.Duration)) {
	t.Helper()
	for name, call := range map[string]func(*host){"Stop": (*host).stop, "Flush": func(h *host) { weir.Flush(h) }} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test(t, func(h *host) time.Duration {
					before := time.Now()
					call(h)
					return time.Since(before).Truncate(500 * time.Millisecond) // RuleGo's Stop polls
				})
			})
		})
	}
}

func TestOneSlowBranchCostsTheOthersNothing(t *testing.T) {
	for _, results := range []int{3, 200} {
		eitherWay(t, func(t *testing.T, end func(*host) time.Duration) {
			t.Helper()
			h := start(t, []node{sqlNode(aggregator, eachRow), pacedSink(t, func(n int64) time.Duration {
				if n == 1 {
					return 6 * time.Second
				}
				return time.Duration(20-n%3) * time.Millisecond
			})}, "q stream_event sink")
			sent := h.sendIDs(results)
			end(h)
			stored := column(t, "id", h.data("stored"))
			require.ElementsMatch(t, sent, stored)
			var others []any
			for _, id := range stored {
				if id != sent[0] {
					others = append(others, id)
				}
			}
			assert.Equal(t, sent[1:], others)
			assert.NotContains(t, h.log(), "abandoned")
		})
	}
}

func TestPatienceLastsWhileBranchesKeepEnding(t *testing.T) {
	for _, each := range []time.Duration{3 * time.Second, 4500 * time.Millisecond} {
		eitherWay(t, func(t *testing.T, end func(*host) time.Duration) {
			t.Helper()
			h := start(t, []node{sqlNode(aggregator, eachRow), pacedSink(t, func(int64) time.Duration { return each })}, "q stream_event sink")
			sent := h.sendIDs(50)
			end(h)
			assert.Equal(t, sent, column(t, "id", h.data("stored")))
		})
	}
}

func TestADeadSinkIsAbandonedAndItsRowsAreCounted(t *testing.T) {
	eitherWay(t, func(t *testing.T, end func(*host) time.Duration) {
		t.Helper()
		h := start(t, []node{sqlNode(aggregator, "SELECT count(*) FROM s GROUP BY id, TumblingWindow('1s')"),
			pacedSink(t, func(int64) time.Duration { return never })}, "q stream_event sink")
		for range 10 {
			h.send(ids(3))
			pass(time.Second)
		}
		assert.Equal(t, 5500*time.Millisecond, end(h))
		assert.Zero(t, end(h))
		h.stop()
		assert.Contains(t, h.log(), "abandoned 30 rows in 10 messages")
		assert.Equal(t, 1, strings.Count(h.log(), "abandoned"))
	})
}

func TestASinkThatLosesEveryOtherMessageDoesNotHangAStop(t *testing.T) {
	eitherWay(t, func(t *testing.T, end func(*host) time.Duration) {
		t.Helper()
		h := start(t, []node{sqlNode(aggregator, eachRow), pacedSink(t, func(n int64) time.Duration {
			return []time.Duration{time.Millisecond, never}[n%2]
		})}, "q stream_event sink")
		h.sendIDs(200)
		assert.Equal(t, 25500*time.Millisecond, end(h))
		assert.Len(t, h.take("stored"), 100)
		assert.Contains(t, h.log(), "abandoned 100 rows")
	})
}

func TestANodeIsPatientAgainAfterAFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, []node{sqlNode(aggregator, eachRow, "flushOn", "end"), pacedSink(t, func(n int64) time.Duration {
			return []time.Duration{never, never, never, 10 * time.Second, 5 * time.Second, 0}[min(n, 6)-1]
		})}, "q stream_event sink")
		h.sendIDs(3)
		weir.Flush(h)
		sent := h.sendIDs(3)
		h.sendAs("end", "")
		assert.Equal(t, sent, column(t, "id", h.data("stored")))
		pass(time.Minute)
		assert.ElementsMatch(t, sent, column(t, "id", h.data("stored")), "those that the flush passed over are sent again")
	})
}

func TestARetryLoopDoesNotWaitForItself(t *testing.T) {
	// Two reasons make two messages, each of which fills the queue, and gives results when it comes back.
	input := `[{"ts":1}` + strings.Repeat(`,{"at":1},"x"`, 10_000) + "]"
	synctest.Test(t, func(t *testing.T) {
		fix := sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
			msg.SetData(strings.NewReplacer(`"at"`, `"ts"`, `"x"`, `{"ts":1}`).Replace(msg.GetData()))
			ctx.TellNext(msg, "fixed")
		})
		h, err := load(t, dsl(t, []node{sqlNode(aggregator, "SELECT count(*) AS n FROM s GROUP BY CountingWindow(5000) WITH (TIMESTAMP='ts')"), fix},
			"q Failure sink", "sink fixed q"), func(config *types.Config) error { config.AllowCycle = true; return nil })
		require.NoError(t, err)
		before := time.Now()
		h.send(input, input)
		synctest.Wait()
		assert.Equal(t, before, time.Now())
		assert.Len(t, h.take(streamEvent), 8)
		assert.Len(t, h.take(types.Success), 6)
	})
}

// inlinePool finishes each task before the next is submitted, which a busy machine does now and then.
type inlinePool struct{}

func (inlinePool) Submit(task func()) error { task(); return nil }
func (inlinePool) Release()                 {}

func TestAResultIsDeliveredOnlyWhenEveryConnectionHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink, sinkNode := newValve(t, true)
		h, err := load(t, dsl(t, []node{sqlNode(aggregator, eachRow), sqlNode(transform, "SELECT * FROM s").named("quick"), sinkNode},
			"q stream_event quick", "q stream_event sink"), types.WithPool(inlinePool{}))
		require.NoError(t, err)
		sent := h.sendIDs(2)
		synctest.Wait()
		assert.Len(t, sink.ids(), 1)
		sink.open()
		pass(time.Minute)
		assert.Equal(t, sent, column(t, "id", h.data("stored")))
	})
}
