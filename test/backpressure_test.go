package test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir"
)

// gauge is the most messages that were under way at once.
type gauge struct{ sent, ended, most atomic.Int64 }

func (g *gauge) send(chain types.RuleEngine, ids []int) {
	for _, id := range ids {
		chain.OnMsg(numbered(id), types.WithOnEnd(func(types.RuleContext, types.RuleMsg, error, string) { g.ended.Add(1) }))
		g.most.Store(max(g.most.Load(), g.sent.Add(1)-g.ended.Load()))
	}
}

// serial is a sink that takes one message at a time.
func (p *plant) serial(id string, each time.Duration) node {
	turn := make(chan struct{}, 1)
	return p.step(id, func(ctx types.RuleContext, msg types.RuleMsg, _ int) {
		turn <- struct{}{}
		<-time.After(each)
		<-turn
		ctx.TellNext(msg, msg.Type)
	})
}

func TestASlowSinkHoldsTheSenderBack(t *testing.T) {
	const n = 3000
	t.Run("of results", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			p := newPlant(t)
			window := sqlNode(aggregator, "SELECT collect(id) AS ids FROM s GROUP BY CountingWindow(1)", "queueSize", 10)
			chain := p.chain("c", []node{p.shuffle("in"), window, p.serial("sink", 2*time.Second)}, "in Success q", "q stream_event sink")
			var g gauge
			g.send(chain, upTo(n))
			pass(time.Hour)
			assert.Equal(t, upTo(n), p.settle(chain)["sink"])
			assert.EqualValues(t, inFlight, g.most.Load())
			assert.Empty(t, p.logs.log())
		})
	})
	t.Run("after a query with no state", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			p := newPlant(t)
			chain := p.chain("c", []node{sqlNode(transform, "SELECT id FROM s"), p.serial("sink", 2*time.Second)}, "q Success sink")
			var g gauge
			g.send(chain, upTo(n))
			pass(time.Hour)
			assert.EqualValues(t, n, g.ended.Load())
			assert.EqualValues(t, inFlight, g.most.Load())
		})
	})
	t.Run("but not in a chain with no node of ours", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			p := newPlant(t)
			p.chain("unrelated", []node{witness("a")})
			p.chain("inner", []node{p.slow("sink", time.Second)})
			chain := p.chain("c", []node{{"call", "flow", keys{"targetId": "inner"}}})
			var g gauge
			g.send(chain, upTo(n))
			pass(time.Second)
			assert.EqualValues(t, n, g.most.Load())
		})
	})
}

func TestASenderThatIsABranchDoesNotWaitForItself(t *testing.T) {
	const n = 2000
	for _, relation := range []string{types.Success, streamEvent} {
		synctest.Test(t, func(t *testing.T) {
			p := newPlant(t)
			var chain types.RuleEngine
			echo := p.step("echo", func(ctx types.RuleContext, msg types.RuleMsg, _ int) {
				p.send(chain, numbered(0), types.WithStartNode("a"))
				ctx.TellSuccess(msg)
			})
			chain = p.chain("c", []node{p.slow("in", time.Millisecond), sqlNode(aggregator, eachRow, "queueSize", 1), echo, witness("a")},
				"in Success q", "q "+relation+" echo")
			before := time.Now()
			p.burst(chain, upTo(n))
			pass(10 * time.Millisecond)
			assert.Len(t, p.settle(chain)["a"], n)
			assert.Less(t, time.Since(before), time.Second)
		})
	}
}

func TestAFullChainRefusesWhatCannotWait(t *testing.T) {
	// jammed returns a full chain whose node takes no row until it is released.
	jammed := func(p *plant) (chain types.RuleEngine, release func()) {
		released := make(chan struct{})
		dam := p.step("dam", func(ctx types.RuleContext, msg types.RuleMsg, _ int) {
			<-released
			ctx.TellSuccess(msg)
		})
		chain = p.chain("c", []node{p.parity(), dam, witness("a", "orderTimeout", "1h")}, "by Even dam", "by Odd a", "dam Success a")
		p.burst(chain, append([]int{0}, slices.Repeat([]int{1}, inFlight-1)...))
		return chain, func() { close(released) }
	}
	check := func(p *plant, chain types.RuleEngine, taken, refused int) {
		assert.Len(t, p.settle(chain)["a"], taken)
		assert.Equal(t, map[string]int{"overloaded": refused}, p.failures)
		counts := weir.Metrics(chain)[0]
		assert.Equal(t, []int{taken + refused, taken, refused}, []int{int(counts.In), int(counts.Used), int(counts.Rejected["overloaded"])})
	}
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		const mostSenders = 4096
		chain, release := jammed(p)
		for range mostSenders + 7 {
			go p.send(chain, numbered(1))
		}
		synctest.Wait()
		release()
		check(p, chain, inFlight+mostSenders, 7)
	})
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		const reserve = 10_000
		chain, release := jammed(p)
		p.chain("caller", []node{witness("b"), p.step("send", func(ctx types.RuleContext, msg types.RuleMsg, _ int) {
			for range reserve + 8 {
				p.send(chain, numbered(1), types.WithContext(context.WithoutCancel(ctx.GetContext())))
			}
			ctx.TellSuccess(msg)
		})}, "b Success send").OnMsgAndWait(numbered(0))
		synctest.Wait()
		release()
		check(p, chain, inFlight+reserve+1, 7) // the message at the dam was written off, which made room for one
	})
}

func TestMessagesThatNeverEndDoNotCloseTheChain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		const n = 12_000
		mute := p.step("mute", func(types.RuleContext, types.RuleMsg, int) {})
		chain := p.chain("c", []node{p.shuffle("in"), witness("a"), mute}, "in Success a", "a Success mute")
		for id := range n {
			chain.OnMsg(numbered(id))
		}
		pass(time.Second)
		assert.Equal(t, upTo(n), p.settle(chain)["a"])
		assert.Equal(t, 1, strings.Count(p.logs.log(), "no longer hold the sender back"))
	})
}

func TestOrderSurvivesALongDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		delay := node{"delay", "delay", keys{"delayMs": "60000", "maxPendingMsgs": 2 * inFlight}}
		chain := p.chain("c", []node{delay, p.shuffle("in"), witness("a")}, "delay Success in", "in Success a")
		before := time.Now()
		p.burst(chain, upTo(2*inFlight))
		assert.Less(t, time.Since(before), 2*time.Second)
		assert.Equal(t, upTo(2*inFlight), p.settle(chain)["a"])
	})
}

func TestAWaitingSenderIsReleased(t *testing.T) {
	for name, release := range map[string]func(types.RuleEngine, context.CancelFunc){
		"by its context": func(_ types.RuleEngine, cancel context.CancelFunc) { cancel() },
		"by Stop":        func(chain types.RuleEngine, _ context.CancelFunc) { chain.Stop(context.Background()) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPlant(t)
				chain := p.chain("c", []node{witness("a"), p.slow("sink", 20*time.Second)}, "a Success sink")
				p.burst(chain, upTo(inFlight))
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var senders sync.WaitGroup
				senders.Go(func() { p.send(chain, numbered(-1), types.WithContext(ctx)) })
				synctest.Wait()
				before := time.Now()
				release(chain, cancel)
				senders.Wait()
				assert.Less(t, time.Since(before), 11*time.Second)
				assert.Equal(t, upTo(inFlight), p.settle(chain)["a"])
				assert.Equal(t, map[string]int{"processing cancelled: context canceled": 1}, p.failures)
			})
		})
	}
}

func TestADeadSinkRefusesABurstAndEndsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 3000
		p := newPlant(t)
		dead := p.step("sink", func(types.RuleContext, types.RuleMsg, int) {})
		chain := p.chain("c", []node{p.shuffle("in"), sqlNode(aggregator, eachRow, "queueSize", 10, "maxBacklogBytes", 1000), dead}, "in Success q", "q stream_event sink")
		before := time.Now()
		p.burst(chain, upTo(n))
		p.settle()
		counts := weir.Metrics(chain)[0]
		assert.Equal(t, []int64{n, n}, []int64{counts.In, counts.Used + counts.Rejected["overloaded"]})
		assert.Equal(t, map[string]int{"overloaded": n - int(counts.Used)}, p.failures)
		assert.Less(t, time.Since(before), 2*time.Minute)
	})
}
