package host

import (
	"context"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/rulehost"
)

// tracker follows each message from node to node, and reports how it ends.
type tracker struct {
	outcomes Outcomes
	cutShort atomic.Bool
}

var (
	_ types.AroundAspect = (*tracker)(nil)
	_ types.AfterAspect  = (*tracker)(nil)
)

func (*tracker) Order() int          { return 1000 }
func (k *tracker) New() types.Aspect { return k }

func (*tracker) PointCut(types.RuleContext, types.RuleMsg, string) bool { return true }

// Around updates the trail as a message enters a node.
func (k *tracker) Around(ctx types.RuleContext, message types.RuleMsg, relation string) (types.RuleMsg, bool) {
	if k.drops(ctx.From(), message) {
		return message, false
	}
	was := trailOf(ctx)
	t := was.after(ctx.From(), message, relation)
	t.result = t.result || rulehost.IsResult(ctx)
	unmark(message)
	if self := nodeType(ctx.Self()); self == flowType || self == refType {
		t.caller = &caller{node: ctx.Self(), outer: t.caller}
	}
	if t != was {
		ctx.SetContext(context.WithValue(ctx.GetContext(), trailKey{}, t))
	}
	return message, true
}

// After sees the ends that RuleGo keeps from OnEnd: in a chain with an end
// node, those at any other node, unless by Failure.
func (k *tracker) After(ctx types.RuleContext, message types.RuleMsg, _ error, relation string) types.RuleMsg {
	if c, ok := ctx.(*engine.DefaultRuleContext); ok && c.HasEndNode() && relation != types.Failure &&
		nodeType(ctx.Self()) != types.NodeTypeEnd && leadsNowhere(ctx, relation) {
		k.report(ctx, trailOf(ctx).after(ctx.Self(), message, relation), message, relation)
	}
	return message
}

func (k *tracker) onEnd(ctx types.RuleContext, message types.RuleMsg, err error, relation string) {
	switch t := trailOf(ctx).after(ctx.Self(), message, relation); {
	case t.caller != nil:
		// The calling node goes on with the message, so it will end again.
		unmark(message)
		if t.result {
			message.Metadata.PutValue(returnedKey, "true")
		}
	case relation == types.Failure && rulehost.IsKept(ctx): // it will be sent again
		if k.outcomes.Kept != nil {
			k.outcomes.Kept(failureOf(ctx, message, err))
		}
	case relation == types.Failure:
		k.outcomes.Failure(failureOf(ctx, message, err))
	default:
		k.report(ctx, t, message, relation)
	}
}

func (k *tracker) report(ctx types.RuleContext, t trail, message types.RuleMsg, relation string) {
	switch {
	case !t.result || relation == types.False || k.drops(ctx.Self(), message):
	case k.outcomes.Result != nil:
		k.outcomes.Result(ctx, message)
	default:
		defer rulehost.Hold(ctx)() // a reader that pauses is no stalled sink
		k.outcomes.Results(jsonLines(message.GetBytes()))
	}
}

// drops reports whether a message that leaves a node holds a window that was cut short.
func (k *tracker) drops(from types.NodeCtx, message types.RuleMsg) bool {
	return k.cutShort.Load() && passesInputOn(nodeType(from)) && message.Metadata.GetValue(flushedKey) == "true"
}

func unmark(message types.RuleMsg) {
	if message.Metadata != nil && message.Metadata.Has(returnedKey) {
		values := message.Metadata.Values()
		delete(values, returnedKey)
		message.Metadata.ReplaceAll(values)
	}
}

func leadsNowhere(ctx types.RuleContext, relation string) bool {
	chain, ok := ctx.RuleChain().(*engine.RuleChainCtx)
	if !ok || chain == nil || ctx.Self() == nil {
		return false
	}
	_, connected := chain.GetNextNodes(ctx.Self().GetNodeId(), relation)
	// A switch falls back on its default relation.
	_, byDefault := chain.GetNextNodes(ctx.Self().GetNodeId(), types.DefaultRelationType)
	return !connected && !byDefault
}
