package test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

var errRefused = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}

// moody is a sink whose answer a test can change. Nodes of its type with another id than "sink" take everything.
type moody struct {
	mu      sync.Mutex
	failure func(data string) error
	tries   int
}

func newMoody(t *testing.T, failure func(data string) error) (*moody, node) {
	t.Helper()
	m := &moody{failure: failure}
	return m, sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
		if ctx.GetSelfId() != "sink" {
			ctx.TellNext(msg, "passed")
		} else if err := m.answer(msg.GetData()); err != nil {
			msg.SetData("the sink has spoilt it")
			ctx.TellFailure(msg, err)
		} else {
			ctx.TellNext(msg, "stored")
		}
	})
}

func (m *moody) answer(data string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tries++
	if m.failure == nil {
		return nil
	}
	return m.failure(data)
}

func (m *moody) become(failure func(data string) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failure = failure
}

func always(err error) func(string) error { return func(string) error { return err } }

// forEachGiver runs a test for each kind of node that gives results, which are the ids that it is sent.
func forEachGiver(t *testing.T, test func(t *testing.T, q node, relation string)) {
	t.Helper()
	for name, giver := range map[string]struct{ nodeType, sql, relation string }{
		"a window":               {aggregator, eachRow, streamEvent},
		"a transform":            {transform, "SELECT id FROM s", types.Success},
		"a transform with state": {transform, "SELECT acc_max(id) AS id FROM s", types.Success},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, sqlNode(giver.nodeType, giver.sql), giver.relation) })
		})
	}
}

func (n node) with(key string, value any) node {
	n.Configuration[key] = value
	return n
}

func (h *host) ids(t *testing.T, relation string) []any {
	t.Helper()
	payloads := h.data(relation)
	for i, payload := range payloads {
		payloads[i] = "[" + strings.Trim(payload, "[]") + "]"
	}
	return column(t, "id", payloads)
}

func TestResultsWaitInOrderForASinkThatIsAway(t *testing.T) {
	forEachGiver(t, func(t *testing.T, q node, relation string) {
		t.Helper()
		sink, sinkNode := newMoody(t, always(errRefused))
		h := start(t, []node{q, sinkNode.named("before"), sinkNode.named("beside"), sinkNode},
			"q "+relation+" before", "q "+relation+" beside", "before passed sink")
		var sent []any
		for id := 1; id <= 50; id++ {
			h.send(fmt.Sprintf(`{"id":%d}`, id))
			synctest.Wait() // at a fork, RuleGo can let a sender go before the second branch has run
			sent = append(sent, float64(id))
		}
		pass(time.Hour)
		assert.Equal(t, sent, h.ids(t, "passed"), "the other connection goes on")
		figures := figuresOf(t, h, "q")
		assert.Equal(t, []any{50, time.Hour}, []any{figures.BacklogRows, figures.BacklogAge})
		require.ErrorContains(t, figures.Fault, `50 rows wait for the sink "sink": dial tcp: connection refused`)
		assert.InDelta(t, 800, sink.tries, 200, "about one try in five seconds")

		sink.become(nil)
		pass(5 * time.Second)
		assert.Equal(t, sent, h.ids(t, "stored"))
		assert.Empty(t, h.take("passed"))
		assert.Equal(t, 50, strings.Count(strings.Join(h.debug, "\n"), "IN before"), "only the failed node gets them again")
		require.NoError(t, figuresOf(t, h, "q").Fault)
	})
}

func TestABacklogOutlivesAReloadAStopAndACrash(t *testing.T) {
	forEachGiver(t, func(t *testing.T, q node, relation string) {
		t.Helper()
		sink, sinkNode := newMoody(t, always(errRefused))
		chain, dir := dsl(t, []node{q, sinkNode}, "q "+relation+" sink"), t.TempDir()
		run := func() *host {
			h, err := load(t, chain, weir.WithDataDir(dir))
			require.NoError(t, err)
			return h
		}
		h := run()
		h.send(`{"id":1}`)
		require.NoError(t, h.Reload())
		h.send(`{"id":2}`)
		h.stop()
		h = run()
		h.send(`{"id":3}`)
		dir = crashed(t, dir)
		h = run()
		sink.become(nil)
		h.send(`{"id":4}`)
		pass(time.Minute)
		assert.Equal(t, []any{1.0, 2.0, 3.0, 4.0}, h.ids(t, "stored"))
	})
}

func TestABacklogFollowsASinkThatAnEditRenames(t *testing.T) {
	forEachGiver(t, func(t *testing.T, q node, relation string) {
		t.Helper()
		_, sinkNode := newMoody(t, always(errRefused))
		h := start(t, []node{q, sinkNode}, "q "+relation+" sink")
		sent := h.sendIDs(3)
		pass(time.Minute)
		require.NoError(t, h.ReloadSelf(dsl(t, []node{q, sinkNode.named("mended")}, "q "+relation+" mended")))
		pass(time.Minute)
		assert.Equal(t, sent, h.ids(t, "passed"))
	})
}

func TestAFullBacklogHoldsTheSenderUntilTheSinkIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink, sinkNode := newMoody(t, always(errRefused))
		h := start(t, []node{sqlNode(transform, "SELECT id FROM s", "maxBacklogBytes", 1000), sinkNode}, "q Success sink")
		var sent []any
		var sender sync.WaitGroup
		sender.Go(func() { sent = h.sendIDs(100) })
		pass(time.Hour)
		figures := figuresOf(t, h, "q")
		assert.Less(t, figures.In, int64(20))
		assert.LessOrEqual(t, figures.BacklogBytes, int64(1100))
		require.ErrorContains(t, figures.Fault, "maxBacklogBytes")
		sink.become(nil)
		sender.Wait()
		pass(time.Minute)
		assert.Equal(t, sent, h.ids(t, "stored"))
	})
}

func refusing(id int, err error) func(string) error {
	return func(data string) error {
		if strings.Contains(data, fmt.Sprintf(`"id":%d`, id)) {
			return err
		}
		return nil
	}
}

func TestABadResultBecomesADeadLetterAndHoldsUpNoOther(t *testing.T) {
	forEachGiver(t, func(t *testing.T, q node, relation string) {
		t.Helper()
		sink, sinkNode := newMoody(t, refusing(2, errors.New("a value is out of range")))
		dir := t.TempDir()
		h := start(t, []node{q.with("stateDir", dir), sinkNode}, "q "+relation+" sink")
		h.sendIDs(3)
		pass(time.Second)
		assert.Equal(t, []any{1.0, 3.0}, h.ids(t, "stored"))
		assert.Equal(t, 2+4, sink.tries)
		figures := figuresOf(t, h, "q")
		assert.Equal(t, []any{1, int64(1), nil}, []any{figures.DeadLetters, figures.DeadLettered, figures.Fault})

		h = start(t, []node{q.with("stateDir", crashed(t, dir)), sinkNode}, "q "+relation+" sink")
		letters, err := weir.DeadLetters(h)
		require.NoError(t, err)
		require.Len(t, letters, 1)
		assert.Equal(t, []string{"q", "sink", "a value is out of range"}, []string{letters[0].Node, letters[0].Sink, letters[0].Error})
		assert.Contains(t, letters[0].Message.GetData(), `"id":2`)

		assert.Equal(t, 1, weir.ResendDeadLetters(h))
		pass(time.Minute)
		assert.Equal(t, 1, figuresOf(t, h, "q").DeadLetters, "it is refused again")
		sink.become(nil)
		assert.Zero(t, weir.ResendDeadLetters(h, "another"))
		weir.ResendDeadLetters(h, "q")
		pass(time.Minute)
		assert.Equal(t, []any{2.0}, h.ids(t, "stored"))
		assert.Zero(t, figuresOf(t, h, "q").DeadLetters)
	})
}

func TestABranchWaitsWhenTheDeadLettersHaveNoRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink, sinkNode := newMoody(t, always(errors.New("bad")))
		h := start(t, []node{sqlNode(aggregator, eachRow, "maxBacklogBytes", 8000), sinkNode}, "q stream_event sink")
		sent := h.sendIDs(20)
		pass(time.Hour)
		figures := figuresOf(t, h, "q")
		assert.Equal(t, 20, figures.DeadLetters+figures.BacklogRows)
		require.ErrorContains(t, figures.Fault, "no room for another dead letter")

		sink.become(nil)
		dropped, err := weir.DropDeadLetters(h)
		require.NoError(t, err)
		assert.Equal(t, figures.DeadLetters, dropped)
		pass(time.Minute)
		assert.Equal(t, sent[dropped:], h.ids(t, "stored"))
	})
}

func TestAConnectedFailureIsTheUsers(t *testing.T) {
	forEachGiver(t, func(t *testing.T, q node, relation string) {
		t.Helper()
		sink, sinkNode := newMoody(t, always(errRefused))
		h := start(t, []node{q, sinkNode, sinkNode.named("handler")}, "q "+relation+" sink", "sink Failure handler")
		h.sendIDs(3)
		pass(time.Hour)
		assert.Len(t, h.take("passed"), 3)
		assert.Equal(t, 3, sink.tries)
	})
}

func TestARetryLoopThroughADelayLoads(t *testing.T) {
	forEachGiver(t, func(t *testing.T, q node, relation string) {
		t.Helper()
		var tries atomic.Int64
		flaky := sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
			if tries.Add(1) <= 100 {
				ctx.TellFailure(msg, errRefused)
			} else {
				ctx.TellNext(msg, "stored")
			}
		})
		_, err := load(t, dsl(t, []node{q, flaky}, "q "+relation+" sink", "sink Failure sink"))
		require.ErrorContains(t, err, "cycle")
		h := start(t, []node{q, flaky, {"wait", "delay", keys{"delayMs": "5000"}}}, "q "+relation+" sink", "sink Failure wait", "wait Success sink")
		h.OnMsg(types.NewMsg(0, "reading", types.JSON, nil, `{"id":1}`))
		pass(time.Hour)
		assert.Equal(t, []any{1.0}, h.ids(t, "stored"))
	})
}

func TestACallerThatWaitsHearsOfTheFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, sinkNode := newMoody(t, always(errRefused))
		h := start(t, []node{sqlNode(transform, "SELECT id FROM s"), sinkNode}, "q Success sink")
		for range 2 { // the second never comes to the sink
			var answer error
			h.publish("reading", "t", `{"id":1}`, types.WithOnEnd(func(_ types.RuleContext, _ types.RuleMsg, err error, _ string) { answer = err }))
			require.ErrorIs(t, answer, syscall.ECONNREFUSED)
		}
	})
}

func TestASinkThatRefusesHalfOfTheResultsKeepsUpWithTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const results = 400
		_, sinkNode := newMoody(t, func(data string) error {
			var id int
			_, err := fmt.Sscanf(data, `{"id":%d}`, &id)
			require.NoError(t, err)
			if id%20 < 10 {
				return errors.New(`no such table: readings`)
			}
			return nil
		})
		h := start(t, []node{sqlNode(transform, "SELECT id FROM s"), sinkNode}, "q Success sink")
		h.sendIDs(results - 1)
		pass(time.Minute)
		figures := figuresOf(t, h, "q")
		assert.Equal(t, []int{0, results/2 - 1, results / 2}, []int{figures.BacklogRows, figures.DeadLetters, len(h.take("stored"))})
	})
}
