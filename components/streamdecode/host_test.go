package streamdecode_test

import (
	"context"
	"encoding/json"
	"fmt"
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

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/components/streamdecode"
)

type keys = map[string]any

type node struct {
	ID            string `json:"id"`
	Type          string `json:"type"`
	Configuration keys   `json:"configuration"`
}

func decoder(configuration keys) node { return node{"d", streamdecode.Type, configuration} }

func encode(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return text
}

// dsl returns a chain whose connections are written "from relation to".
func dsl(t *testing.T, nodes []node, connections ...string) []byte {
	t.Helper()
	var links []types.NodeConnection
	for _, connection := range connections {
		parts := strings.Fields(connection)
		links = append(links, types.NodeConnection{FromId: parts[0], Type: parts[1], ToId: parts[2]})
	}
	return encode(t, keys{"ruleChain": keys{"id": "test"}, "metadata": keys{"nodes": nodes, "connections": links}})
}

// ending is a message at the end of a branch.
type ending struct {
	relation, data string
	types.RuleMsg
}

// host is a stock RuleGo engine that records what it does.
type host struct {
	types.RuleEngine
	pool    *ruleengine.Pool
	mu      sync.Mutex
	endings []ending
	logs    string
}

type logger struct {
	types.Logger
	*host
}

func (logger) Printf(string, ...any) {}

func (l logger) Warnf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.logs += fmt.Sprintf(format, args...) + "\n"
}

func (h *host) record(_ types.RuleContext, msg types.RuleMsg, _ error, relation string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.endings = append(h.endings, ending{relation, strings.Clone(msg.GetData()), msg})
}

func load(t *testing.T, chain []byte, properties ...string) (*host, error) {
	t.Helper()
	h := &host{pool: ruleengine.NewPool()}
	config := rulego.NewConfig(types.WithLogger(logger{types.DefaultLogger(), h}))
	for i := 0; i < len(properties); i += 2 {
		config.Properties.PutValue(properties[i], properties[i+1])
	}
	config.OnEnd = h.record
	created, err := h.pool.New("test", chain, types.WithConfig(config))
	h.RuleEngine = created
	if err == nil {
		t.Cleanup(h.stopAtOnce)
	}
	return h, err
}

func startChain(t *testing.T, nodes []node, connections ...string) *host {
	t.Helper()
	h, err := load(t, dsl(t, nodes, connections...))
	require.NoError(t, err)
	return h
}

func start(t *testing.T, configuration keys) *host {
	t.Helper()
	return startChain(t, []node{decoder(configuration)})
}

func (h *host) stop() { h.Stop(context.Background()) }

// stopAtOnce spares a test the tenth of a second that RuleGo takes to see that nothing is under way.
func (h *host) stopAtOnce() {
	expired, cancel := context.WithDeadline(context.Background(), time.Unix(0, 0))
	defer cancel()
	h.Stop(expired)
}

func message(topic, payload string) types.RuleMsg {
	return types.NewMsg(0, "reading", types.BINARY, types.BuildMetadata(map[string]string{"topic": topic}), payload)
}

func (h *host) send(payloads ...string) {
	for _, payload := range payloads {
		h.OnMsgAndWait(message("t", payload))
	}
}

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

func (h *host) only(t *testing.T, relation string) ending {
	t.Helper()
	taken := h.take(relation)
	require.Len(t, taken, 1, h.log())
	return taken[0]
}

func (h *host) log() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.logs
}

func (h *host) decodes(t *testing.T, payload, want string) ending {
	t.Helper()
	h.send(payload)
	got := h.only(t, types.Success)
	assert.Equal(t, want, got.data)
	assert.Equal(t, types.JSON, got.DataType)
	return got
}

func (h *host) rejects(t *testing.T, payload, reason, cause string) {
	t.Helper()
	h.send(payload)
	h.hasRejected(t, payload, reason, cause)
}

func (h *host) hasRejected(t *testing.T, payload, reason, cause string) {
	t.Helper()
	got := h.only(t, types.Failure)
	intact := got.data == payload // a large one must not be printed
	assert.True(t, intact, "the payload has changed")
	assert.Equal(t, reason, got.Metadata.GetValue("reason"))
	assert.Contains(t, got.Metadata.GetValue("errorMsg"), cause)
}

func (h *host) stages(t *testing.T) []metrics.Stage {
	t.Helper()
	decoders := streamdecode.Metrics(h)
	require.Len(t, decoders, 1)
	return decoders[0].Stages
}

// pass moves a bubble's clock.
func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// sink answers by "stored" after a delay, or never if that is negative. Like a client, it fails once destroyed.
type sink struct {
	delay     time.Duration
	destroyed atomic.Bool
}

func init() {
	if err := rulego.Registry.Register(new(sink)); err != nil {
		panic(err)
	}
}

func sinkNode(delay time.Duration) node {
	return node{"sink", "test/sink", keys{"delay": delay.String()}}
}

func (*sink) New() types.Node { return new(sink) }
func (*sink) Type() string    { return "test/sink" }
func (s *sink) Destroy()      { s.destroyed.Store(true) }

func (s *sink) Init(_ types.Config, configuration types.Configuration) (err error) {
	s.delay, err = time.ParseDuration(configuration["delay"].(string))
	return err
}

func (s *sink) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	switch {
	case s.destroyed.Load():
		ctx.TellFailure(msg, context.Canceled)
	case s.delay >= 0:
		time.AfterFunc(s.delay, func() { ctx.TellNext(msg, "stored") })
	}
}
