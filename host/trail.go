package host

import (
	"strings"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/components/streamaggregator"
	"github.com/weirsql/weir/components/streamdecode"
)

// returnedKey marks a result on its way back to a flow or ref node. Several
// messages may return to one call, and only their metadata tells them apart.
const returnedKey = "weir.returnedResult"

// trail is what the end of a chain needs to know of the way a message came.
// It travels in the message's context, where no node can change it.
type trail struct {
	// result is true from where a Weir node gives a result until the message
	// fails or another Weir node takes it.
	result bool
	// caller is the flow or ref node that waits for this message, if any.
	caller *caller
}

type caller struct {
	node  types.NodeCtx
	outer *caller
}

// isSink reports whether a type is that of one of Weir's sinks. A result that one has written needs no printing.
func isSink(nodeType string) bool {
	return strings.HasPrefix(nodeType, "x/streamTo") || nodeType == "x/streamInto"
}

type trailKey struct{}

func trailOf(ctx types.RuleContext) trail {
	t, _ := ctx.GetContext().Value(trailKey{}).(trail)
	return t
}

// after returns the trail of a message that has left node by relation.
func (t trail) after(node types.NodeCtx, message types.RuleMsg, relation string) trail {
	if t.caller != nil && t.caller.node == node {
		t = trail{result: message.Metadata.Has(returnedKey), caller: t.caller.outer}
	}
	switch kind := nodeType(node); {
	case relation == types.Failure, isSink(kind):
		t.result = false
	case kind == streamdecode.Type:
		t.result = relation == types.Success && len(message.GetBytes()) > 0
	case passesInputOn(kind):
		t.result = relation == streamaggregator.StreamEvent
	case isWeirNode(kind):
		// What an aggregator left to the transform in its place goes out by stream_event.
		t.result = relation == streamaggregator.StreamEvent || relation == types.Success && message.Metadata.GetValue(matchKey) == "true"
	}
	return t
}

// nodeType is empty where there is no node, as in a chain of endpoints alone.
func nodeType(node types.NodeCtx) string {
	if n, ok := node.(*engine.RuleNodeCtx); ok && n != nil && n.Node != nil {
		return n.Type()
	}
	return ""
}
