// Package order makes nodes take messages in the order in which they entered
// the rule chain, though RuleGo runs every hop as a task of its own.
//
// An aspect at the chain's entry gives each message a ticket, and makes the
// sender wait while too many are under way. A node's lane parks a message until
// each earlier ticket has come to that node or has ended elsewhere.
package order

import (
	"context"
	"fmt"
	"time"

	"github.com/rulego/rulego/api/types"
)

// Node is a node whose chain, and the chains that call it, give out tickets. It must be comparable.
type Node interface {
	// Ordered reports whether order matters to the node, and how long a message may wait for an earlier one.
	Ordered() (timeout time.Duration, ordered bool)
	// OnMsgInTurn takes and answers a message. It can run after the OnMsg that brought the message has returned.
	OnMsgInTurn(ctx types.RuleContext, msg types.RuleMsg)
	// OnMsgRefused answers a message for which the chain had no room.
	OnMsgRefused(ctx types.RuleContext, msg types.RuleMsg)
	// OrderTimedOut tells of one message that is no longer waited for.
	OrderTimedOut()
}

// Deliver hands a message to a node when its turn comes. One with no ticket goes at once.
func Deliver(node Node, ctx types.RuleContext, msg types.RuleMsg) {
	arrival := visit{node: node, ctx: ctx, msg: msg}
	_, ordered := node.Ordered()
	switch c := claimOf(ctx.GetContext()); {
	case c != nil && c.kind == refused:
		node.OnMsgRefused(ctx, msg)
	case c != nil && c.kind == ticketed && ordered:
		c.ticket.entry.arrive(c.ticket, &arrival)
	default:
		arrival.run()
	}
}

// Exempt returns a context whose messages wait neither for their turn nor for
// room, in any chain. It is for a node's results, which others may be waiting on.
func Exempt(parent context.Context) context.Context { return &claim{Context: parent, kind: exempt} }

type claimKind uint8

const (
	ticketed claimKind = iota
	exempt
	refused
)

// claim is the context of a message's run through one chain.
type claim struct {
	context.Context
	kind   claimKind
	ticket *ticket
	// root tells this run from that of a called chain which has the same context.
	root types.RuleContext
}

type claimKey struct{}

func (c *claim) Value(key any) any {
	if key == (claimKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func claimOf(ctx context.Context) *claim {
	c, isClaim := ctx.(*claim)
	if !isClaim && ctx != nil {
		c, _ = ctx.Value(claimKey{}).(*claim)
	}
	return c
}

// visit is a message at a node.
type visit struct {
	node Node
	ctx  types.RuleContext
	msg  types.RuleMsg
}

// run recovers for itself, since the goroutine may be that of another message.
func (v *visit) run() {
	defer func() {
		if cause := recover(); cause != nil {
			v.ctx.TellFailure(v.msg, fmt.Errorf("the node panicked: %v", cause))
		}
	}()
	v.node.OnMsgInTurn(v.ctx, v.msg)
}
