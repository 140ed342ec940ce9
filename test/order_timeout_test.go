package test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir"
)

func TestOrderWaitsOnceForSlowSiblings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		taken := make(chan time.Duration, 200)
		before := time.Now()
		after := p.step("after", func(ctx types.RuleContext, msg types.RuleMsg, _ int) {
			taken <- time.Since(before)
			ctx.TellSuccess(msg)
		})
		chain := p.chain("c", []node{p.parity(), p.slow("rest", time.Minute), witness("a", "orderTimeout", "300ms"), after},
			"by Even rest", "by Odd a", "a Success after")
		p.burst(chain, upTo(400))
		assert.Equal(t, numbers(1, 400, 2), p.settle(chain)["a"])
		for range 200 {
			assert.Equal(t, 300*time.Millisecond, <-taken)
		}
		assert.Contains(t, p.logs.log(), "orderTimeout")
		assert.EqualValues(t, 200, weir.Metrics(chain)[0].OrderTimeouts)
	})
}

func TestOrderTakesAMessageThatItGaveUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		in := p.step("in", func(ctx types.RuleContext, msg types.RuleMsg, id int) {
			<-time.After(map[int]time.Duration{1: 2 * time.Second, 3: 999 * time.Millisecond}[id])
			ctx.TellSuccess(msg)
		})
		chain := p.chain("c", []node{in, witness("a")}, "in Success a")
		p.burst(chain, upTo(5))
		assert.Equal(t, []int{0, 2, 3, 4, 1}, p.settle(chain)["a"])
	})
}

func TestOrderDoesNotWaitForAnEndlessLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		var stop atomic.Bool
		again := p.step("again", func(ctx types.RuleContext, msg types.RuleMsg, id int) {
			<-time.After(100 * time.Millisecond)
			if id == 1 {
				stop.Store(true)
			}
			ctx.TellNext(msg, map[bool]string{false: "More", true: "Done"}[stop.Load()])
		})
		chain := p.chain("c", []node{witness("a"), again}, "a Success again", "again More a")
		before := time.Now()
		p.burst(chain, upTo(2))
		assert.Contains(t, p.settle(chain)["a"], 1)
		assert.Less(t, time.Since(before), 2500*time.Millisecond)
	})
}

func TestFlushComesAfterTheMessagesUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		chain := p.chain("c", []node{p.parity(), p.slow("rest", time.Minute), p.shuffle("in"), witness("a", "orderTimeout", "3s")},
			"by Even rest", "by Odd in", "in Success a")
		for id := range 100 {
			chain.OnMsg(numbered(id))
		}
		before := time.Now()
		assert.Equal(t, numbers(1, 100, 2), p.settle(chain)["a"])
		weir.Flush(chain) // it does not wait again for those that it gave up on
		assert.Less(t, time.Since(before), 4500*time.Millisecond)
		pass(time.Minute)
	})
}

func TestStopTakesTheMessagesThatAreParked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		chain := p.chain("c", []node{p.parity(), p.slow("rest", 3*time.Second), witness("a")}, "by Even rest", "by Odd a")
		p.burst(chain, upTo(100))
		chain.Stop(context.Background())
		assert.Equal(t, numbers(1, 100, 2), p.settle()["a"])
		assert.Empty(t, p.failures)
	})
}
