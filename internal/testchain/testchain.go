// Package testchain runs nodes in a stock RuleGo engine for tests, and records what comes of it.
package testchain

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/stretchr/testify/require"
)

// RuleGo's metrics aspect makes its counters at first use, with no lock, so the first chains of parallel tests would race.
func init() {
	for _, aspect := range ruleengine.BuiltinsAspects {
		aspect.New()
	}
}

// Keys is a configuration, or a part of one.
type Keys = map[string]any

// Node is one of a line of nodes. Relation leads to the next, and is Success if it is empty.
type Node struct {
	Type     string
	Keys     Keys
	Relation string
}

// DSL returns the chain of a line of nodes, whose ids are their positions.
func DSL(tb testing.TB, nodes ...Node) []byte {
	tb.Helper()
	var defined, links []Keys
	for i, n := range nodes {
		defined = append(defined, Keys{"id": strconv.Itoa(i), "type": n.Type, "configuration": n.Keys})
		if n.Relation == "" {
			n.Relation = types.Success
		}
		if i+1 < len(nodes) {
			links = append(links, Keys{"fromId": strconv.Itoa(i), "toId": strconv.Itoa(i + 1), "type": n.Relation})
		}
	}
	text, err := json.Marshal(Keys{"ruleChain": Keys{"id": "test"}, "metadata": Keys{"nodes": defined, "connections": links}})
	require.NoError(tb, err)
	return text
}

// Ending is a message at the end of a branch.
type Ending struct {
	Node, Relation, Data string
	Metadata             map[string]string
}

// Chain is a rule engine that is stopped with its test.
type Chain struct {
	types.RuleEngine
	tb      testing.TB
	mu      sync.Mutex
	endings []Ending
	log     strings.Builder
}

type logger struct {
	types.Logger
	chain *Chain
}

// Printf drops what RuleGo says of each stop.
func (logger) Printf(string, ...any) {}

func (l logger) Infof(format string, args ...any) { l.Warnf(format, args...) }

func (l logger) Warnf(format string, args ...any) {
	l.chain.mu.Lock()
	defer l.chain.mu.Unlock()
	fmt.Fprintf(&l.chain.log, format+"\n", args...)
}

// Load returns the chain, or why it is refused. properties are the host's.
func Load(tb testing.TB, dsl []byte, properties map[string]string) (*Chain, error) {
	tb.Helper()
	c := &Chain{tb: tb}
	config := rulego.NewConfig(types.WithLogger(logger{types.DefaultLogger(), c}))
	for key, value := range properties {
		config.Properties.PutValue(key, value)
	}
	config.OnEnd = func(ctx types.RuleContext, msg types.RuleMsg, _ error, relation string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.endings = append(c.endings, Ending{ctx.GetSelfId(), relation, msg.GetData(), msg.Metadata.Values()})
	}
	created, err := ruleengine.NewRuleEngine("test", dsl, types.WithConfig(config))
	c.RuleEngine = created
	if err == nil {
		tb.Cleanup(func() { StopSoon(created) })
	}
	return c, err
}

// StopSoon spares an idle chain the 100 ms that RuleGo waits before it first looks for messages under way.
func StopSoon(chain types.RuleEngine) {
	ctx := context.Background()
	if running, ok := chain.(*ruleengine.RuleEngine); ok && running.GetActiveOperations() == 0 && !running.IsShuttingDown() {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, 0)
		defer cancel()
	}
	chain.Stop(ctx)
}

// Start runs a line of nodes.
func Start(tb testing.TB, nodes ...Node) *Chain {
	tb.Helper()
	c, err := Load(tb, DSL(tb, nodes...), nil)
	require.NoError(tb, err)
	return c
}

// Message returns one with metadata, which are pairs of key and value.
func Message(data string, metadata ...string) types.RuleMsg {
	msg := types.NewMsg(0, "reading", types.JSON, types.NewMetadata(), data)
	for i := 0; i < len(metadata); i += 2 {
		msg.Metadata.PutValue(metadata[i], metadata[i+1])
	}
	return msg
}

// Send returns how a message ended.
func (c *Chain) Send(data string, metadata ...string) (ending Ending) {
	c.OnMsgAndWait(Message(data, metadata...), types.WithOnEnd(func(ctx types.RuleContext, msg types.RuleMsg, _ error, relation string) {
		ending = Ending{ctx.GetSelfId(), relation, msg.GetData(), msg.Metadata.Values()}
	}))
	return ending
}

// Endings returns those by one relation, of inputs and results alike.
func (c *Chain) Endings(relation string) (found []Ending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ending := range c.endings {
		if ending.Relation == relation {
			found = append(found, ending)
		}
	}
	return found
}

// AwaitEndings returns Endings once there are so many.
func (c *Chain) AwaitEndings(relation string, count int) []Ending {
	c.tb.Helper()
	Await(c.tb, func() bool { return len(c.Endings(relation)) >= count }, "%d endings by %s", count, relation)
	return c.Endings(relation)
}

// Log returns the warnings so far.
func (c *Chain) Log() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.log.String()
}

// AwaitLog returns once a warning holds the text.
func (c *Chain) AwaitLog(text string) {
	c.tb.Helper()
	Await(c.tb, func() bool { return strings.Contains(c.Log(), text) }, "a warning with %q", text)
}

// Await is for what gives no sign. Its limit only turns a hang into a failure.
func Await(tb testing.TB, met func() bool, what ...any) {
	tb.Helper()
	require.Eventually(tb, met, time.Minute, 2*time.Millisecond, what...)
}
