// Package streaminto registers x/streamInto, the RuleGo node that writes rows to a Redis stream:
//
//	import _ "github.com/weirsql/weir/components/streaminto"
package streaminto

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
)

// Type is the node's type in a chain.
const Type = "x/streamInto"

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return new(node) }

type node struct {
	place *rulehost.Place
	log   *stream.Log

	client                *redisclient.Client
	stream                string
	template              *naming.Template // nil if stream is the name itself
	maxLen                int64
	typed, ordered        bool
	timeout, orderTimeout time.Duration

	// life ends with Destroy.
	life context.Context
	end  context.CancelFunc
	// turn is held by the one message that is being written, and guards writer.
	turn   chan struct{}
	writer writer
}

func (n *node) New() types.Node { return New() }
func (n *node) Type() string    { return Type }

// Init connects to nothing, so a chain can start before its server.
func (n *node) Init(ruleConfig types.Config, configuration types.Configuration) error {
	n.place = rulehost.NewPlace(Type, ruleConfig, configuration)
	n.log = n.place.NewLog()
	n.life, n.end = context.WithCancel(context.Background())
	n.turn, n.writer.id = make(chan struct{}, 1), rand.Text()
	for _, warning := range keys.UnknownToNode(configuration, keys.Of[config]()) {
		n.place.Warnf("%s", warning)
	}
	return n.configure(configuration)
}

// Destroy ends the waiting. What a stop flushes afterwards is still written if Redis is up.
func (n *node) Destroy() {
	if n.client != nil {
		n.end()
		n.client.Close()
		n.log.WriteHeldBack()
	}
}

func (n *node) OnMsg(ctx types.RuleContext, msg types.RuleMsg) { order.Deliver(n, ctx, msg) }

func (n *node) Ordered() (time.Duration, bool) { return n.orderTimeout, n.ordered }

func (n *node) OrderTimedOut() {
	n.log.Note("messages that stopped waiting for an earlier one", 1, errors.New("a branch before this node took longer than orderTimeout"))
}

func (n *node) OnMsgRefused(ctx types.RuleContext, msg types.RuleMsg) {
	n.fail(ctx, msg, &engine.Rejection{Reason: stream.ReasonOverloaded, Err: &stream.NotNowError{Err: errors.New("the chain has too many messages under way")}})
}

func (n *node) OnMsgInTurn(ctx types.RuleContext, msg types.RuleMsg) {
	if msg.Metadata == nil {
		msg.Metadata = types.NewMetadata()
	}
	done, rejection := n.take(ctx, msg)
	if rejection != nil {
		n.fail(ctx, msg, rejection)
		return
	}
	answer, _ := json.Marshal(done) // text and a number cannot fail
	msg.DataType, msg.Data = types.JSON, types.NewSharedDataFromBytesWithType(answer, types.JSON)
	msg.Metadata.Delete(stream.KeyReason)
	msg.Metadata.PutValue("stream", done.Stream)
	msg.Metadata.PutValue("firstId", done.FirstID)
	msg.Metadata.PutValue("lastId", done.LastID)
	msg.Metadata.PutValue("count", strconv.Itoa(done.Count))
	ctx.TellSuccess(msg)
}

func (n *node) take(ctx types.RuleContext, msg types.RuleMsg) (receipt, *engine.Rejection) {
	entries, rejection := readEntries(msg.GetBytes(), n.typed)
	if rejection != nil {
		return receipt{}, rejection
	}
	w := write{stream: n.stream, entries: entries}
	if n.template != nil {
		var err error
		w.stream, err = n.template.ExpandWhole(ctx, msg)
		if err != nil && entries.count > 0 {
			return receipt{}, &engine.Rejection{Reason: engine.ReasonUnknownStream, Err: fmt.Errorf("stream: %w", err)}
		}
	}
	if entries.count == 0 {
		return receipt{Stream: w.stream}, nil
	}
	if id := msg.Metadata.GetValue(stream.KeyResultID); id != "" {
		w.mark = resultMark(id, msg.GetBytes())
	} else if at := rulehost.PositionOf(ctx); at.Known() {
		w.mark = resultMark(fmt.Sprint(at.Origin, at.Offset, at.Part), msg.GetBytes())
	}
	return n.deliver(ctx, &w)
}

func (n *node) fail(ctx types.RuleContext, msg types.RuleMsg, rejection *engine.Rejection) {
	if msg.Metadata == nil {
		msg.Metadata = types.NewMetadata()
	}
	n.log.Note("messages rejected as "+string(rejection.Reason), 1, rejection.Err)
	msg.Metadata.PutValue(stream.KeyReason, string(rejection.Reason))
	ctx.TellFailure(msg, rejection.Err)
}
