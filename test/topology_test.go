package test

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
)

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
