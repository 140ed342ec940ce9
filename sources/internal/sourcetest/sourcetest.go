// Package sourcetest runs a source in a stock RuleGo engine for tests, and records what reaches the chain.
package sourcetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/testchain"
)

// Keys is a configuration, or a part of one.
type Keys = testchain.Keys

// Setup is a chain that owns one source, with the id "in".
type Setup struct {
	Type string
	Keys Keys
	// Paths has each router's from.path. With none there is one router, with no path.
	Paths []string
	// Nodes are a line that comes before the recorder.
	Nodes []testchain.Node
	// Properties are the host's.
	Properties map[string]string
}

// DSL returns the chain, whose id is "test". Its nodes' ids are their positions.
func (s Setup) DSL(tb testing.TB) []byte {
	tb.Helper()
	var definition types.RuleChain
	require.NoError(tb, json.Unmarshal(testchain.DSL(tb, append(slices.Clip(s.Nodes), testchain.Node{Type: RecorderType})...), &definition))
	source := &types.EndpointDsl{RuleNode: types.RuleNode{Id: "in", Type: s.Type, Configuration: s.Keys}}
	for i := range max(1, len(s.Paths)) {
		source.Routers = append(source.Routers, &types.RouterDsl{Id: strconv.Itoa(i)})
		if len(s.Paths) > 0 {
			source.Routers[i].From.Path = s.Paths[i]
		}
	}
	definition.RuleChain.Root, definition.Metadata.Endpoints = true, []*types.EndpointDsl{source}
	text, err := json.Marshal(definition)
	require.NoError(tb, err)
	return text
}

// Message is one that reached the recorder, or ended by Failure.
type Message struct {
	Type, Data string
	DataType   types.DataType
	Metadata   map[string]string
}

// Chain is a rule engine in a pool of its own. It is stopped with its test.
type Chain struct {
	types.RuleEngine
	Pool *rulego.RuleGo

	tb              testing.TB
	mu              sync.Mutex
	taken, failures []Message
	refusal         string
	gate            sync.RWMutex
	log             strings.Builder
}

// Start runs a chain.
func Start(tb testing.TB, setup Setup) *Chain {
	tb.Helper()
	c, err := Load(tb, setup)
	require.NoError(tb, err)
	return c
}

// Load returns the chain, or why it is refused.
func Load(tb testing.TB, setup Setup) (*Chain, error) {
	tb.Helper()
	return LoadDSL(tb, setup.DSL(tb), setup.Properties)
}

// LoadDSL is Load for any chain. Its nodes of RecorderType all record in the one list.
func LoadDSL(tb testing.TB, dsl []byte, properties map[string]string) (c *Chain, err error) {
	tb.Helper()
	c = &Chain{tb: tb, Pool: rulego.NewRuleGo()}
	config := rulego.NewConfig(types.WithLogger(logger{types.DefaultLogger(), c}))
	for key, value := range properties {
		config.Properties.PutValue(key, value)
	}
	config.OnEnd = func(_ types.RuleContext, msg types.RuleMsg, _ error, relation string) {
		if relation == types.Failure {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.failures = append(c.failures, record(msg))
		}
	}
	tb.Cleanup(func() {
		if running, ok := c.Pool.Get("test"); ok {
			testchain.StopSoon(running)
		}
		c.Pool.Stop()
	})
	c.RuleEngine, err = c.Pool.New("test", dsl, rulego.WithConfig(config))
	return c, err
}

func record(msg types.RuleMsg) Message {
	return Message{msg.Type, msg.GetData(), msg.DataType, msg.Metadata.Values()}
}

// Replace reloads the chain.
func (c *Chain) Replace(setup Setup) {
	c.tb.Helper()
	require.NoError(c.tb, c.ReloadSelf(setup.DSL(c.tb)))
}

// Close stops the chain and its source. Start another to try a restart.
func (c *Chain) Close() { c.Pool.Del("test") }

// Refuse makes the recorder reject each message for a reason, such as overloaded, until the reason is "".
func (c *Chain) Refuse(reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refusal = reason
}

// Hold keeps each message waiting at the recorder, as a slow sink would, until release is called.
func (c *Chain) Hold() (release func()) {
	c.gate.Lock()
	return c.gate.Unlock
}

// Taken returns what the recorder has taken so far.
func (c *Chain) Taken() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.taken)
}

// Failures returns what has ended by Failure so far.
func (c *Chain) Failures() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.failures)
}

// Await returns Taken once there are so many.
func (c *Chain) Await(count int) []Message {
	c.tb.Helper()
	testchain.Await(c.tb, func() bool { return len(c.Taken()) >= count }, "%d messages; %v", count, story{c})
	return c.Taken()
}

// AwaitFailures returns Failures once there are so many.
func (c *Chain) AwaitFailures(count int) []Message {
	c.tb.Helper()
	testchain.Await(c.tb, func() bool { return len(c.Failures()) >= count }, "%d failures; %v", count, story{c})
	return c.Failures()
}

// Data returns that of each message.
func Data(messages []Message) (data []string) {
	for _, m := range messages {
		data = append(data, m.Data)
	}
	return data
}

// Source returns the figures of the chain's first source.
func (c *Chain) Source() (figures metrics.Source) {
	if all := chain.Sources(c.RuleEngine); len(all) > 0 {
		figures = all[0]
	}
	return figures
}

// AwaitSource returns Source once it meets a condition. Its Taken counts a message only after the Commit.
func (c *Chain) AwaitSource(met func(metrics.Source) bool) metrics.Source {
	c.tb.Helper()
	var figures metrics.Source
	testchain.Await(c.tb, func() bool { figures = c.Source(); return met(figures) }, "a state of the source; %v", story{c})
	return figures
}

// Conditions for AwaitSource.
var (
	Connected = func(s metrics.Source) bool { return s.Connected }
	Finished  = func(s metrics.Source) bool { return s.Finished }
	// Away is met once an attempt to connect, or a connection, has failed.
	Away = func(s metrics.Source) bool { return !s.Connected && s.Reconnects > 0 }
)

// Log returns the warnings so far.
func (c *Chain) Log() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.log.String()
}

// AwaitLog returns once a warning holds the text.
func (c *Chain) AwaitLog(text string) {
	c.tb.Helper()
	testchain.Await(c.tb, func() bool { return strings.Contains(c.Log(), text) }, "a warning with %q; %v", text, story{c})
}

// story is read only when a wait fails.
type story struct{ chain *Chain }

func (s story) String() string {
	return fmt.Sprintf("the recorder has %d, the source is %+v, and the log is:\n%s", len(s.chain.Taken()), s.chain.Source(), s.chain.Log())
}

type logger struct {
	types.Logger
	chain *Chain
}

// Printf drops what RuleGo says of each stop.
func (logger) Printf(string, ...any) {}

func (l logger) Warnf(format string, args ...any) {
	l.chain.mu.Lock()
	defer l.chain.mu.Unlock()
	fmt.Fprintf(&l.chain.log, format+"\n", args...)
}

// RecorderType is that of the node which records.
const RecorderType = "test/recorder"

func init() { rulehost.Register(new(recorder)) }

type recorder struct{ chain *Chain }

func (*recorder) New() types.Node { return new(recorder) }
func (*recorder) Type() string    { return RecorderType }
func (*recorder) Destroy()        {}

func (r *recorder) Init(config types.Config, _ types.Configuration) error {
	r.chain = config.Logger.(logger).chain
	return nil
}

func (r *recorder) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	c := r.chain
	c.gate.RLock()
	c.mu.Lock()
	c.gate.RUnlock()
	reason := c.refusal
	if reason == "" {
		c.taken = append(c.taken, record(msg))
	}
	c.mu.Unlock()
	if reason == "" {
		ctx.TellSuccess(msg)
		return
	}
	msg.Metadata.PutValue("reason", reason)
	cause := errors.New("the test refuses it as " + reason)
	if reason == "overloaded" || reason == "storage" || reason == "lookup" {
		cause = &stream.NotNowError{Err: cause}
	}
	ctx.TellFailure(msg, cause)
}
