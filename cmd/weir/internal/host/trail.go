package host

import (
	"context"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/engine"
)

// trail is what the end of a chain needs to know of the way a message came.
// It travels in the message's context, where no node sees it.
type trail struct {
	// spent is true of an input that an aggregator or a join passed through, or
	// that left by Failure. It is no result, though an earlier node marked it as one.
	spent bool
	// caller is the flow or ref node that waits for this message, if any.
	caller *caller
}

type caller struct {
	node  types.NodeCtx
	outer *caller
	spent atomic.Bool // of the message that came back
}

type trailKey struct{}

func trailOf(ctx types.RuleContext) trail {
	t, _ := ctx.GetContext().Value(trailKey{}).(trail)
	return t
}

// after returns the trail of a message that has left node by relation.
func (t trail) after(node types.NodeCtx, relation string) trail {
	if t.caller != nil && t.caller.node == node {
		t = trail{spent: t.caller.spent.Load(), caller: t.caller.outer}
	}
	if relation == types.Failure || relation == types.Success && passesInputOn(nodeType(node)) {
		t.spent = true
	}
	return t
}

// trailAspect updates the trail as a message enters each node.
type trailAspect struct{}

var _ types.BeforeAspect = trailAspect{}

func (trailAspect) Order() int        { return 1000 }
func (trailAspect) New() types.Aspect { return trailAspect{} }

func (trailAspect) PointCut(types.RuleContext, types.RuleMsg, string) bool { return true }

func (trailAspect) Before(ctx types.RuleContext, message types.RuleMsg, relation string) types.RuleMsg {
	was := trailOf(ctx)
	t := was.after(ctx.From(), relation)
	switch self := nodeType(ctx.Self()); {
	case isWeirNode(self):
		t.spent = false
	case self == flowType, self == refType:
		t.caller = &caller{node: ctx.Self(), outer: t.caller}
	}
	if t != was {
		ctx.SetContext(context.WithValue(ctx.GetContext(), trailKey{}, t))
	}
	return message
}

// nodeType is empty where there is no node, as in a chain of endpoints alone.
func nodeType(node types.NodeCtx) string {
	if n, ok := node.(*engine.RuleNodeCtx); ok && n != nil && n.Node != nil {
		return n.Type()
	}
	return ""
}
