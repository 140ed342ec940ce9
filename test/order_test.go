package test

import (
	"encoding/json"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

func TestOrderOf100000MessagesThroughAnotherNode(t *testing.T) {
	t.Parallel()
	const messages = 100_000
	p := newPlant(t)
	relay := p.step("relay", func(ctx types.RuleContext, msg types.RuleMsg, _ int) { ctx.TellSuccess(msg) })
	// Each row closes the window of the thousand before it to any that it has overtaken.
	window := sqlNode(aggregator, "SELECT collect(id) AS ids FROM s WHERE id % 10 != 9 GROUP BY TumblingWindow('1s') WITH (TIMESTAMP = 'id', TIMEUNIT = 'ms')",
		"orderTimeout", "1m")
	chain := p.chain("c", []node{relay, window}, "relay Success q")
	p.burst(chain, upTo(messages))
	p.send(chain, numbered(0))

	want := slices.DeleteFunc(upTo(messages), func(id int) bool { return id%10 == 9 })
	seen := p.settle(chain)["q"]
	assert.True(t, slices.Equal(want, seen), "%d of %d ids, sorted: %t", len(seen), len(want), slices.IsSorted(seen))
	assert.Equal(t, map[string]int{"late": 1}, p.failures)
	counts := weir.Metrics(chain)[0]
	assert.Equal(t, []int64{messages + 1, messages * 0.9, messages * 0.1, 1, 0},
		[]int64{counts.In, counts.Used, counts.Filtered, counts.Rejected["late"], counts.OrderTimeouts})
}

func TestOrderCanBeTurnedOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		chain := p.chain("c", []node{p.shuffle("in"), witness("on"), witness("off", "ordered", false)}, "in Success on", "in Success off")
		p.burst(chain, upTo(1000))
		seen := p.settle(chain)
		assert.Equal(t, upTo(1000), seen["on"])
		assert.NotEqual(t, upTo(1000), seen["off"])
		assert.Equal(t, upTo(1000), slices.Sorted(slices.Values(seen["off"])))
	})
}

func TestOrderOfAFlushMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		chain := p.chain("c", []node{p.shuffle("in"), sqlNode(aggregator, "SELECT count(*) AS id FROM s GROUP BY SessionWindow('1h')", "flushOn", "end"), witness("a")},
			"in Success q", "q stream_event a")
		for size := 1; size <= 40; size++ {
			p.burst(chain, numbers(size, 2*size, 1))
			p.send(chain, types.NewMsg(0, "end", types.TEXT, types.NewMetadata(), ""))
		}
		assert.Equal(t, numbers(1, 41, 1), p.settle(chain)["a"])
	})
}

func TestOrderIsKeptApartForEnginesThatShareAChainID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := newPlant(t)
		stuck.burst(stuck.chain("c", []node{stuck.slow("in", time.Second), witness("a")}, "in Success a"), upTo(inFlight))
		p := newPlant(t)
		chain := p.chain("c", []node{p.shuffle("in"), witness("a")}, "in Success a")
		before := time.Now()
		p.burst(chain, upTo(1000))
		assert.Equal(t, upTo(1000), p.settle(chain)["a"])
		assert.Less(t, time.Since(before), time.Second)
		stuck.settle()
	})
}

func TestOrderThroughReloads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		in := p.shuffle("in")
		chain := p.chain("c", []node{in})
		chain.OnMsgAndWait(numbered(0))
		withWindow := p.dsl("c", []node{in, witness("a")}, "in Success a")
		require.NoError(t, chain.ReloadSelf(withWindow))
		window, err := json.Marshal(witness("a"))
		require.NoError(t, err)

		for round := range 12 {
			var reload sync.WaitGroup
			reload.Go(func() {
				<-time.After(5 * time.Millisecond)
				switch round % 3 {
				case 0:
					assert.NoError(t, chain.ReloadSelf(withWindow))
				case 1:
					assert.NoError(t, chain.ReloadChild("a", window))
				default:
					assert.Error(t, chain.ReloadSelf(p.dsl("c", []node{witness("a"), sqlNode(aggregator, "SELECT")})))
				}
			})
			p.burst(chain, numbers(round*1000, (round+1)*1000, 1))
			reload.Wait()
		}
		assert.Equal(t, upTo(12_000), p.settle(chain)["a"])
		assert.Empty(t, p.failures)
		assert.NotContains(t, p.logs.log(), "orderTimeout")
	})
}

// RuleGo waits ten seconds for the messages under way, and then replaces the nodes under them.
func TestOrderThroughReloadsThatASlowSinkOutlasts(t *testing.T) {
	for _, entry := range []string{"q", "in"} {
		synctest.Test(t, func(t *testing.T) {
			const n = inFlight + 30
			p := newPlant(t)
			window := sqlNode(aggregator, "SELECT collect(id) AS ids FROM s GROUP BY CountingWindow(1)", "queueSize", 10)
			nodes, connections := []node{p.shuffle("in"), window, p.serial("sink", 25*time.Second)}, []string{"in Success q", "q stream_event sink"}
			chain := p.chain("c", nodes, connections...)
			var sender sync.WaitGroup
			sender.Go(func() { p.burst(chain, upTo(n), types.WithStartNode(entry)) })
			for range 4 {
				pass(2 * time.Second)
				require.NoError(t, chain.ReloadSelf(p.dsl("c", nodes, connections...)))
			}
			sender.Wait()
			pass(n * time.Minute)
			assert.Equal(t, upTo(n), p.settle(chain)["sink"], entry)
			assert.Empty(t, p.failures)
		})
	}
}
