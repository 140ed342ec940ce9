package test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/stretchr/testify/require"
)

const (
	transform  = "x/streamTransform"
	aggregator = "x/streamAggregator"
	join       = "x/streamJoin"
)

type keys = map[string]any

// node is a node's id, type and configuration.
type node struct {
	ID            string `json:"id"`
	Type          string `json:"type"`
	Configuration keys   `json:"configuration"`
}

func sqlNode(nodeType, sql string, more ...any) node {
	configuration := keys{"sql": sql}
	for i := 0; i < len(more); i += 2 {
		configuration[more[i].(string)] = more[i+1]
	}
	return node{"q", nodeType, configuration}
}

func (n node) named(id string) node { n.ID = id; return n }

// dsl returns a chain whose connections are written "from relation to".
func dsl(t *testing.T, nodes []node, connections ...string) []byte {
	t.Helper()
	var links []types.NodeConnection
	for _, connection := range connections {
		parts := strings.Fields(connection)
		links = append(links, types.NodeConnection{FromId: parts[0], Type: parts[1], ToId: parts[2]})
	}
	text, err := json.Marshal(keys{"ruleChain": keys{"id": "test", "debugMode": true}, "metadata": keys{"nodes": nodes, "connections": links}})
	require.NoError(t, err)
	return text
}

// ending is a message at the end of a branch.
type ending struct {
	node, relation, msgType, data string
	metadata                      map[string]string
}

// host is a stock RuleGo engine, in no pool, that records what it does.
type host struct {
	types.RuleEngine
	mu      sync.Mutex
	endings []ending
	debug   []string
	logs    []string
}

type logger struct {
	types.Logger
	*host
}

func (logger) Printf(string, ...any) {}

func (l logger) Warnf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.logs = append(l.logs, fmt.Sprintf(format, args...))
}

func load(t *testing.T, chain []byte, options ...types.Option) (*host, error) {
	t.Helper()
	h := new(host)
	config := rulego.NewConfig(append(options, types.WithLogger(logger{types.DefaultLogger(), h}))...)
	config.OnEnd = h.record
	config.OnDebug = func(_, flow, id string, _ types.RuleMsg, relation string, _ error) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.debug = append(h.debug, flow+" "+id+" "+relation)
	}
	created, err := ruleengine.NewRuleEngine("", chain, types.WithConfig(config))
	h.RuleEngine = created
	if err == nil {
		t.Cleanup(func() { dispose(created) })
	}
	return h, err
}

// dispose is Stop, without the 100 ms that RuleGo takes to see that no message is under way.
func dispose(chain *ruleengine.RuleEngine) {
	if chain.GetActiveOperations() > 0 {
		chain.Stop(context.Background())
	} else {
		chain.Stop(nil) //nolint:staticcheck // RuleGo's way to ask for a stop at once
	}
}

func (h *host) record(ctx types.RuleContext, msg types.RuleMsg, _ error, relation string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.endings = append(h.endings, ending{ctx.GetSelfId(), relation, msg.Type, msg.GetData(), msg.Metadata.Values()})
}

func start(t *testing.T, nodes []node, connections ...string) *host {
	t.Helper()
	h, err := load(t, dsl(t, nodes, connections...))
	require.NoError(t, err)
	return h
}

func (h *host) stop() { h.Stop(context.Background()) }

func (h *host) publish(msgType, topic, payload string, options ...types.RuleContextOption) {
	h.OnMsgAndWait(types.NewMsg(0, msgType, types.TEXT, types.BuildMetadata(map[string]string{"topic": topic}), payload), options...)
}

func (h *host) sendAs(msgType string, payloads ...string) {
	for _, payload := range payloads {
		h.publish(msgType, "t", payload)
	}
}

func (h *host) send(payloads ...string) { h.sendAs("reading", payloads...) }

// take removes and returns the endings by one relation.
func (h *host) take(relation string) (taken []ending) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var others []ending
	for _, e := range h.endings {
		if e.relation == relation {
			taken = append(taken, e)
		} else {
			others = append(others, e)
		}
	}
	h.endings = others
	return taken
}

func (h *host) data(relation string) (payloads []string) {
	for _, e := range h.take(relation) {
		payloads = append(payloads, e.data)
	}
	return payloads
}

func (h *host) log() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.Join(h.logs, "\n")
}

// sink is a node that hands each message to a test.
type sink struct {
	nodeType string
	onMsg    func(types.RuleContext, types.RuleMsg)
}

func (s *sink) New() types.Node                                { return s }
func (s *sink) Type() string                                   { return s.nodeType }
func (s *sink) Init(types.Config, types.Configuration) error   { return nil }
func (s *sink) OnMsg(ctx types.RuleContext, msg types.RuleMsg) { s.onMsg(ctx, msg) }
func (s *sink) Destroy()                                       {}

func sinkNode(t *testing.T, onMsg func(types.RuleContext, types.RuleMsg)) node {
	t.Helper()
	nodeType := "test/" + t.Name()
	require.NoError(t, rulego.Registry.Register(&sink{nodeType, onMsg}))
	t.Cleanup(func() { require.NoError(t, rulego.Registry.Unregister(nodeType)) })
	return node{ID: "sink", Type: nodeType}
}
