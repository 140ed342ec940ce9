package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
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
