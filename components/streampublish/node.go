// Package streampublish registers x/streamPublish, the RuleGo node that publishes to other chains
// of its pool. [github.com/weirsql/weir/sources/streammemory] has their endpoint, and imports this.
package streampublish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/topic"
)

// Type is the node's type in a chain.
const Type = "x/streamPublish"

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return new(node) }

type node struct {
	place *rulehost.Place
	log   *stream.Log
	tally *tally
	// known caches audience.
	known atomic.Pointer[audience]

	// topic is the name itself, or its fixed start if template or the divider's is set.
	topic                 string
	template              *naming.Template
	metadata              map[string]string
	divider               divider
	readers               readers
	ordered, isTyped      bool
	timeout, orderTimeout time.Duration
}

func (n *node) New() types.Node { return New() }
func (n *node) Type() string    { return Type }

func (n *node) Init(ruleConfig types.Config, configuration types.Configuration) error {
	n.place, n.tally = rulehost.NewPlace(Type, ruleConfig, configuration), new(tally)
	n.log = n.place.NewLog()
	n.readers.deadline = time.Now().Add(longestLoad)
	if former, ok := rulehost.Predecessor(n.place).(*node); ok {
		n.tally, n.readers.deadline = former.tally, former.readers.deadline
	}
	for _, warning := range keys.UnknownToNode(configuration, keys.Of[config]()) {
		n.place.Warnf("%s", warning)
	}
	return n.configure(configuration)
}

// Destroy leaves the node working, for what a stop flushes afterwards.
func (n *node) Destroy() { n.log.WriteHeldBack() }

func (n *node) OnMsg(ctx types.RuleContext, msg types.RuleMsg) { order.Deliver(n, ctx, msg) }

func (n *node) Ordered() (time.Duration, bool) { return n.orderTimeout, n.ordered }

func (n *node) OrderTimedOut() {
	n.log.Note("messages that stopped waiting for an earlier one", 1, errors.New("a branch before this node took longer than orderTimeout"))
}

func (n *node) OnMsgRefused(ctx types.RuleContext, msg types.RuleMsg) {
	n.reject(ctx, msg, &engine.Rejection{Reason: stream.ReasonOverloaded, Err: &stream.NotNowError{Err: errors.New("the chain has too many messages under way")}})
}

func (n *node) OnMsgInTurn(ctx types.RuleContext, msg types.RuleMsg) {
	if msg.Metadata == nil {
		msg.Metadata = types.NewMetadata()
	}
	began := time.Now()
	subscribers, rejection := n.publish(ctx, msg)
	n.tally.latest.Store(int64(time.Since(began)))
	if rejection != nil {
		n.reject(ctx, msg, rejection)
		return
	}
	msg.Metadata.PutValue(keySubscribers, strconv.Itoa(subscribers))
	ctx.TellSuccess(msg)
}

const keySubscribers = "subscribers"

func (n *node) publish(ctx types.RuleContext, msg types.RuleMsg) (subscribers int, _ *engine.Rejection) {
	name, data, err := n.topic, msg.GetBytes(), error(nil)
	if len(data) > engine.MaxMessageBytes {
		return 0, &engine.Rejection{Reason: engine.ReasonTooLarge, Err: fmt.Errorf("the message has %d bytes, over the limit of %d MiB", len(data), engine.MaxMessageBytes>>20)}
	}
	if n.template != nil {
		name, err = n.template.ExpandWhole(ctx, msg)
		if err != nil {
			return 0, &engine.Rejection{Reason: engine.ReasonUnknownStream, Err: fmt.Errorf("topic: %w", err)}
		}
	}
	if err := n.awaitReaders(contextOf(ctx)); err != nil {
		return 0, overloaded(err)
	}
	// Some endpoints use a payload's buffer again.
	m := &bus.Message{Topic: name, Data: bytes.Clone(data), DataType: msg.DataType, Metadata: msg.Metadata.Values(), IsTyped: n.isTyped, Rows: rulehost.CountRows(data)}
	maps.Copy(m.Metadata, n.metadata)
	lineage, audience := rulehost.LineageOf(ctx), n.audience()
	m.Position = rulehost.PositionOf(ctx)
	if lineage != nil {
		m.Lineage = lineage
	}
	// The queues are in memory, so the message's sender must not forget it before the subscribers have it.
	// In a loop, a source would be waiting for itself.
	m.Awaited = m.Position.Known() && (audience.isDurable || lineage.IsDurable()) && (!audience.leadsBack || rulehost.IsDelivery(ctx))
	defer rulehost.Hold(ctx)()
	if n.divider.changes(data) {
		return n.publishPieces(ctx, msg, m)
	}
	subscribers, _, err = n.send(ctx, []*bus.Message{m})
	if err != nil {
		return 0, overloaded(err)
	}
	return subscribers, nil
}

func contextOf(ctx types.RuleContext) context.Context {
	if origin := ctx.GetContext(); origin != nil {
		return origin
	}
	return context.Background()
}

func overloaded(err error) *engine.Rejection {
	return &engine.Rejection{Reason: stream.ReasonOverloaded, Err: &stream.NotNowError{Err: err}}
}

// send publishes messages in order. It returns the most subscribers that one had, and how many of them need not be sent again.
func (n *node) send(ctx types.RuleContext, messages []*bus.Message) (most, done int, failure error) {
	origin := contextOf(ctx)
	var patience time.Duration
	if n.audience().leadsBack {
		patience = n.timeout
	}
	counts := make([]int, 0, 1)
	for _, m := range messages {
		subscribers, err := bus.Publish(origin, n.pool(), m, n.timeout)
		if err != nil {
			failure = err
			break
		}
		counts = append(counts, subscribers)
	}
	for i, subscribers := range counts {
		m := messages[i]
		if m.Awaited {
			if err := m.AwaitTaken(patience); err != nil {
				return most, i, err
			}
		}
		most = max(most, subscribers)
		n.tally.publish(m.Rows, subscribers)
		if subscribers == 0 {
			n.log.Note("rows that had no subscriber", m.Rows, fmt.Errorf("the topic is %.100q", m.Topic))
		}
	}
	return most, len(counts), failure
}

func (n *node) pool() types.RuleEnginePool {
	if n.place.Chain == nil {
		return ruleengine.DefaultPool
	}
	return n.place.Chain.GetRuleEnginePool()
}

func (n *node) reject(ctx types.RuleContext, msg types.RuleMsg, rejection *engine.Rejection) {
	if msg.Metadata == nil {
		msg.Metadata = types.NewMetadata()
	}
	rows := rulehost.CountRows(msg.GetBytes())
	n.tally.reject(rows, rejection.Reason)
	n.log.Note("rows rejected as "+string(rejection.Reason), rows, rejection.Err)
	msg.Metadata.PutValue(stream.KeyReason, string(rejection.Reason))
	ctx.TellFailure(msg, rejection.Err)
}

// Targets makes the node a [chain.Publisher].
func (n *node) Targets() []bus.Target { return bus.Targets(n.pool(), n.mayMatch) }

func (n *node) mayMatch(f topic.Filter) bool {
	if n.template != nil || n.divider.topic != nil {
		return f.MatchesUnder(n.topic)
	}
	return f.Matches(n.topic)
}
