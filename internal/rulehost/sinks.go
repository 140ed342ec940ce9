package rulehost

import (
	"fmt"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/stream"
)

// Sink is a [Stage] that writes its messages to another system.
type Sink interface {
	Stage
	Batching() stream.Batching
	// StopRetrying fails the messages that wait in the node itself for an outage to end, and any later one after one attempt.
	StopRetrying()
}

// Starter is a node that hears when a load of its chain has succeeded, and may then open what Init must not.
type Starter interface {
	Sink
	Start()
}

// batchingAt returns the zero value unless the node is a sink that takes batches.
func batchingAt(chain *ruleengine.RuleChainCtx, node types.NodeCtx) stream.Batching {
	sink, isSink := instanceOf(node).(Sink)
	if !isSink || stageAt(chain, node) == nil {
		return stream.Batching{}
	}
	return sink.Batching()
}

// nodeAt returns a nil node if there is none at an address now.
func (b *Binding) nodeAt(to stream.Address) (*ruleengine.RuleChainCtx, types.NodeCtx) {
	chain := b.chainNamed(to.Chain)
	if chain == nil {
		return nil, nil
	}
	node, found := chain.GetNodeById(nodeID(to.Node))
	if !found {
		return nil, nil
	}
	return chain, node
}

func (o *outlet) Batching(to stream.Address) stream.Batching {
	chain, node := (*Binding)(o).nodeAt(to)
	return batchingAt(chain, node)
}

func (o *outlet) RetryBatch(letters []*stream.Letter) (taken int, _ error) {
	b := (*Binding)(o)
	sender := b.sender()
	sender.letters = letters
	chain, node := b.nodeAt(letters[0].To)
	sink, isSink := stageAt(chain, node).(Sink)
	if !isSink {
		return 0, fmt.Errorf("%q no longer takes batches", letters[0].To)
	}
	messages := make([]stream.Message, len(letters))
	for i, l := range letters {
		messages[i] = l.Message
	}
	return takeBatch(sink, messages, sender)
}

// IsBacklog reports whether the batch comes from one.
func (s *Sender) IsBacklog() bool { return s.letters != nil }

// IsFromBacklog reports whether a node's message comes from its backlog.
func IsFromBacklog(ctx types.RuleContext) bool {
	h := ownHopOf(ctx)
	return h != nil && h.retry != nil
}

// isToLinger reports whether the message is to wait in the backlog of the hop's node for a batch to fill.
// One that a caller waits for is not, since the caller could only be told of a failure.
func (h *hop) isToLinger() bool {
	return h.retry == nil && !h.attempt.senderKeeps && h.caller == nil && len(h.callers) == 0 && batchingAt(h.chain(), h.ctx.Self()).Linger > 0
}

// Linger is a sink's answer to a message that can wait in a backlog for its batch to fill: the message
// joins that, and ends quietly. For any other it does nothing, and reports false.
func Linger(ctx types.RuleContext, msg types.RuleMsg) (isKept bool) {
	h := ownHopOf(ctx)
	if h == nil || !h.lingers {
		return false
	}
	h.attempt.unwatch(h)
	h.hold(nil)
	ctx.TellNext(msg)
	return true
}
