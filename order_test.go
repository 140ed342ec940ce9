package weir_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

// inFlight is how many messages a chain takes before its sender waits.
const inFlight = 500

// plant is a pool of chains that records the ids in each node's results, in order.
type plant struct {
	t        *testing.T
	pool     *ruleengine.Pool
	config   types.Config
	logs     host
	underWay sync.WaitGroup

	mu       sync.Mutex
	seen     map[string][]int
	failures map[string]int // by reason, or else by error
	steps    int
}

func newPlant(t *testing.T) *plant {
	t.Helper()
	p := &plant{t: t, pool: ruleengine.NewPool(), seen: map[string][]int{}, failures: map[string]int{}}
	p.config = rulego.NewConfig(types.WithLogger(logger{types.DefaultLogger(), &p.logs}))
	p.config.AllowCycle, p.config.OnEnd = true, p.record
	t.Cleanup(p.pool.Stop)
	return p
}

func (p *plant) record(ctx types.RuleContext, msg types.RuleMsg, err error, relation string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch reason := msg.Metadata.GetValue("reason"); {
	case relation == streamEvent:
		var rows []struct{ IDs []int }
		if err := json.Unmarshal(msg.GetBytes(), &rows); err != nil {
			p.t.Error(err)
		}
		for _, row := range rows {
			p.seen[ctx.GetSelfId()] = append(p.seen[ctx.GetSelfId()], row.IDs...)
		}
	case reason != "":
		p.failures[reason]++
	case err != nil:
		p.failures[err.Error()]++
	}
}

// witness is a window that gives the ids of all its rows, in the order in which it took them, once it is flushed.
func witness(id string, more ...any) node {
	return sqlNode(aggregator, "SELECT collect(id) AS ids FROM s GROUP BY SessionWindow('24h')", more...).named(id)
}

// step is a node that hands each message to a test, with the id that it holds.
func (p *plant) step(id string, onMsg func(ctx types.RuleContext, msg types.RuleMsg, id int)) node {
	p.steps++
	nodeType := fmt.Sprintf("test/%p/%d", p, p.steps)
	require.NoError(p.t, rulego.Registry.Register(&sink{nodeType, func(ctx types.RuleContext, msg types.RuleMsg) {
		n, _ := strconv.Atoi(msg.Metadata.GetValue("id"))
		onMsg(ctx, msg, n)
	}}))
	p.t.Cleanup(func() { assert.NoError(p.t, rulego.Registry.Unregister(nodeType)) })
	return node{ID: id, Type: nodeType}
}

// shuffle holds each message for up to 10 ms, so that later ones overtake it. It needs virtual time.
func (p *plant) shuffle(id string) node {
	return p.step(id, func(ctx types.RuleContext, msg types.RuleMsg, id int) {
		<-time.After(time.Duration(id*7919%101) * 100 * time.Microsecond)
		ctx.TellSuccess(msg)
	})
}

// parity is the node "by", which sends a message on by Even or Odd.
func (p *plant) parity() node {
	return p.step("by", func(ctx types.RuleContext, msg types.RuleMsg, id int) {
		ctx.TellNext(msg, []string{"Even", "Odd"}[id%2])
	})
}

func (p *plant) slow(id string, delay time.Duration) node {
	return p.step(id, func(ctx types.RuleContext, msg types.RuleMsg, _ int) {
		<-time.After(delay)
		ctx.TellSuccess(msg)
	})
}

func (p *plant) dsl(id string, nodes []node, connections ...string) []byte {
	var chain map[string]any
	require.NoError(p.t, json.Unmarshal(dsl(p.t, nodes, connections...), &chain))
	chain["ruleChain"] = keys{"id": id}
	text, err := json.Marshal(chain)
	require.NoError(p.t, err)
	return text
}

func (p *plant) chain(id string, nodes []node, connections ...string) types.RuleEngine {
	running, err := p.pool.New(id, p.dsl(id, nodes, connections...), types.WithConfig(p.config))
	require.NoError(p.t, err)
	return running
}

func numbered(id int) types.RuleMsg {
	metadata := types.BuildMetadata(map[string]string{"id": strconv.Itoa(id)})
	return types.NewMsg(0, "reading", types.JSON, metadata, fmt.Sprintf(`{"id":%d}`, id))
}

func (p *plant) send(to types.RuleEngine, msg types.RuleMsg, options ...types.RuleContextOption) {
	p.underWay.Add(1)
	to.OnMsg(msg, append(options, types.WithOnAllNodeCompleted(sync.OnceFunc(p.underWay.Done)))...)
}

// burst sends the ids with plain OnMsg.
func (p *plant) burst(to types.RuleEngine, ids []int, options ...types.RuleContextOption) {
	for _, id := range ids {
		p.send(to, numbered(id), options...)
	}
}

// settle waits for what was sent, flushes the chains in turn, and returns what each node saw.
func (p *plant) settle(chains ...types.RuleEngine) map[string][]int {
	p.underWay.Wait()
	for _, chain := range chains {
		weir.Flush(chain)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seen
}

// numbers returns from, from+step and so on, below end.
func numbers(from, end, step int) (ids []int) {
	for id := from; id < end; id += step {
		ids = append(ids, id)
	}
	return ids
}

func upTo(end int) []int { return numbers(0, end, 1) }

func repeated(ids []int, times int) (all []int) {
	for _, id := range ids {
		all = append(all, slices.Repeat([]int{id}, times)...)
	}
	return all
}

func TestOrderOf100000MessagesThroughAnotherNode(t *testing.T) {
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

func TestOrderThroughTopologies(t *testing.T) {
	const n = 1200
	all, even, odd := upTo(n), numbers(0, n, 2), numbers(1, n, 2)
	fork := node{ID: "fork", Type: "fork"}
	flow := func(id, to string) node { return node{id, "flow", keys{"targetId": to, "extend": true}} }
	type seen = map[string][]int
	for name, build := range map[string]func(p *plant) (entry types.RuleEngine, want seen){
		"a filter": func(p *plant) (types.RuleEngine, seen) {
			filter := sqlNode(transform, "SELECT id FROM s WHERE id % 2 = 0")
			return p.chain("c", []node{p.shuffle("in"), filter, witness("a")}, "in Success q", "q Success a"), seen{"a": even}
		},
		"a transform with state": func(p *plant) (types.RuleEngine, seen) {
			previous := sqlNode(transform, "SELECT lag(id) AS id FROM s")
			return p.chain("c", []node{p.shuffle("in"), previous, sqlNode(transform, "SELECT id FROM s WHERE id >= 0").named("known"), witness("a")},
				"in Success q", "q Success known", "known Success a"), seen{"a": upTo(n - 1)}
		},
		"a switch": func(p *plant) (types.RuleEngine, seen) {
			return p.chain("c", []node{p.shuffle("in"), p.parity(), witness("a"), witness("b")},
				"in Success by", "by Even a", "by Odd b"), seen{"a": even, "b": odd}
		},
		"nodes in series": func(p *plant) (types.RuleEngine, seen) {
			return p.chain("c", []node{witness("a"), p.shuffle("then"), witness("b")}, "a Success then", "then Success b"), seen{"a": all, "b": all}
		},
		"a fork with a slow sibling": func(p *plant) (types.RuleEngine, seen) {
			return p.chain("c", []node{fork, p.shuffle("in"), witness("a"), p.slow("rest", 5*time.Second)},
				"fork Success in", "fork Success rest", "in Success a"), seen{"a": all}
		},
		"a fork that comes to one node twice": func(p *plant) (types.RuleEngine, seen) {
			return p.chain("c", []node{fork, p.shuffle("long"), witness("a")},
				"fork Success long", "fork Success a", "long Success a"), seen{"a": repeated(all, 2)}
		},
		"a fork and a join": func(p *plant) (types.RuleEngine, seen) {
			restore := p.step("restore", func(ctx types.RuleContext, _ types.RuleMsg, id int) { ctx.TellSuccess(numbered(id)) })
			return p.chain("c", []node{fork, p.shuffle("left"), p.slow("right", 5*time.Millisecond+1), {ID: "join", Type: "join"}, restore, witness("a")},
				"fork Success left", "fork Success right", "left Success join", "right Success join", "join Success restore", "restore Success a"), seen{"a": all}
		},
		"a loop": func(p *plant) (types.RuleEngine, seen) {
			again := p.step("again", func(ctx types.RuleContext, msg types.RuleMsg, _ int) {
				rounds := msg.Metadata.GetValue("rounds") + "i"
				msg.Metadata.PutValue("rounds", rounds)
				<-time.After(time.Millisecond)
				ctx.TellNext(msg, map[bool]string{true: "More", false: "Done"}[len(rounds) < 3])
			})
			return p.chain("c", []node{p.shuffle("in"), witness("a"), again}, "in Success a", "a Success again", "again More a"), seen{"a": repeated(all, 3)}
		},
		"a for node": func(p *plant) (types.RuleEngine, seen) {
			each := node{"each", "for", keys{"range": "1..2", "do": "body"}}
			body := p.step("body", func(ctx types.RuleContext, _ types.RuleMsg, id int) { ctx.TellSuccess(numbered(id)) })
			return p.chain("c", []node{p.shuffle("in"), each, body, witness("a")}, "in Success each", "body Success a"), seen{"a": repeated(all, 2)}
		},
		"a flow from a chain with no node of ours, loaded first": func(p *plant) (types.RuleEngine, seen) {
			entry := p.chain("c", []node{p.shuffle("in"), flow("call", "middle")}, "in Success call")
			entry.OnMsgAndWait(numbered(0))
			clear(p.failures)
			p.chain("middle", []node{flow("call", "inner")})
			p.chain("inner", []node{p.shuffle("in"), witness("a")}, "in Success a")
			return entry, seen{"a": all}
		},
		"a node after a flow": func(p *plant) (types.RuleEngine, seen) {
			p.chain("inner", []node{p.shuffle("in"), witness("a"), p.shuffle("out")}, "in Success a", "a Success out")
			return p.chain("c", []node{flow("call", "inner"), witness("b")}, "call Success b"), seen{"a": all, "b": all}
		},
		"a ref to another chain": func(p *plant) (types.RuleEngine, seen) {
			p.chain("inner", []node{witness("unused"), witness("a")})
			return p.chain("c", []node{p.shuffle("in"), {"call", "ref", keys{"targetId": "inner:a"}}}, "in Success call"), seen{"a": all}
		},
		"a ref within the chain": func(p *plant) (types.RuleEngine, seen) {
			return p.chain("c", []node{p.shuffle("in"), {"call", "ref", keys{"targetId": "a"}}, witness("a")}, "in Success call"), seen{"a": all}
		},
		"results that feed a node, here and in a called chain": func(p *plant) (types.RuleEngine, seen) {
			p.chain("inner", []node{witness("b")})
			return p.chain("c", []node{p.shuffle("in"), sqlNode(aggregator, eachRow, "queueSize", 1), witness("a"), flow("call", "inner")},
				"in Success q", "q stream_event a", "q stream_event call"), seen{"a": all, "b": all}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPlant(t)
				entry, want := build(p)
				p.burst(entry, all)
				chains := []types.RuleEngine{entry}
				if inner, ok := p.pool.Get("inner"); ok {
					chains = append(chains, inner)
				}
				assert.Equal(t, want, p.settle(chains...))
				assert.Empty(t, p.failures)
				assert.NotContains(t, p.logs.log(), "orderTimeout")
			})
		})
	}
}

func TestOrderIsLearntForANodeThatAnswersTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		both := p.step("both", func(ctx types.RuleContext, msg types.RuleMsg, _ int) { ctx.TellNext(msg, "Long", "Short") })
		chain := p.chain("c", []node{both, p.slow("long", time.Millisecond), witness("a")}, "both Long long", "both Short a", "long Success a")
		p.burst(chain, []int{0})
		p.underWay.Wait()
		p.burst(chain, numbers(1, 100, 1))
		assert.Equal(t, repeated(upTo(100), 2), p.settle(chain)["a"])
	})
}

func TestOrderOfMessagesThatStartAtANode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant(t)
		chain := p.chain("c", []node{p.slow("other", time.Minute), p.shuffle("in"), witness("a")}, "in Success a")
		chain.OnMsg(numbered(-1)) // it cannot come to the window, so nothing waits for it
		before := time.Now()
		p.burst(chain, upTo(1000), types.WithStartNode("in"), types.WithContext(t.Context())) // as an endpoint does
		p.underWay.Wait()
		assert.Less(t, time.Since(before), time.Second)
		assert.Equal(t, upTo(1000), p.settle(chain)["a"])
		pass(time.Minute)
	})
}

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
			if <-time.After(100 * time.Millisecond); id == 1 {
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

func TestADeadSinkRefusesABurstAndEndsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 3000
		p := newPlant(t)
		dead := p.step("sink", func(types.RuleContext, types.RuleMsg, int) {})
		chain := p.chain("c", []node{p.shuffle("in"), sqlNode(aggregator, eachRow, "queueSize", 10), dead}, "in Success q", "q stream_event sink")
		before := time.Now()
		p.burst(chain, upTo(n))
		p.settle()
		counts := weir.Metrics(chain)[0]
		assert.Equal(t, []int64{n, n}, []int64{counts.In, counts.Used + counts.Rejected["overloaded"]})
		assert.Equal(t, map[string]int{"overloaded": n - int(counts.Used)}, p.failures)
		assert.Less(t, time.Since(before), 2*time.Minute)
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
				switch <-time.After(5 * time.Millisecond); round % 3 {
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
		p.chain("caller", []node{p.step("send", func(ctx types.RuleContext, msg types.RuleMsg, _ int) {
			p.burst(chain, slices.Repeat([]int{1}, reserve+8))
			ctx.TellSuccess(msg)
		})}).OnMsgAndWait(numbered(0))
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
		delay := p.step("delay", func(ctx types.RuleContext, msg types.RuleMsg, id int) {
			time.AfterFunc(time.Minute-time.Duration(id%7)*time.Millisecond, func() { ctx.TellSuccess(msg) })
		})
		chain := p.chain("c", []node{delay, witness("a")}, "delay Success a")
		for range 2 * inFlight {
			go func() { <-time.After(time.Minute) }() // the host's other goroutines
		}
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
				for range 3 {
					senders.Go(func() { p.send(chain, numbered(-1), types.WithContext(ctx)) })
				}
				synctest.Wait()
				before := time.Now()
				release(chain, cancel)
				senders.Wait()
				assert.Less(t, time.Since(before), 11*time.Second)
				assert.Equal(t, upTo(inFlight), p.settle(chain)["a"])
				assert.Equal(t, map[string]int{"processing cancelled: context canceled": 3}, p.failures)
			})
		})
	}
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

// Real goroutines race here, over random ways that come to each node never, once or twice.
func TestOrderOnRandomWays(t *testing.T) {
	const n = 4000
	p := newPlant(t)
	random, ways, want := rand.New(rand.NewPCG(5, 5)), make([]string, n), map[string][]int{}
	visits := map[string][]string{"A": {"a", "b"}, "B": {"b"}, "Twice": {"c", "c"}, "Call": {"d"}, "None": nil}
	relations := slices.Sorted(maps.Keys(visits))
	for id := range ways {
		ways[id] = relations[random.IntN(len(relations))]
		for _, node := range visits[ways[id]] {
			want[node] = append(want[node], id)
		}
	}
	by := p.step("by", func(ctx types.RuleContext, msg types.RuleMsg, id int) {
		for range id % 3 {
			runtime.Gosched()
		}
		ctx.TellNext(msg, ways[id])
	})
	patient := func(id string) node { return witness(id, "orderTimeout", "1m") }
	relay := p.step("relay", func(ctx types.RuleContext, msg types.RuleMsg, _ int) { ctx.TellSuccess(msg) })
	inner := p.chain("inner", []node{patient("d")})
	chain := p.chain("c", []node{by, relay, patient("a"), patient("b"), patient("c"), {"call", "flow", keys{"targetId": "inner"}}},
		"by A a", "a Success b", "by B b", "by Twice c", "by Twice relay", "relay Success c", "by Call call")
	p.burst(chain, upTo(n))
	assert.Equal(t, want, p.settle(chain, inner))
	assert.Empty(t, p.failures)
}
