package rulehost

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
)

// hops is the aspect around each node.
type hops struct {
	// hasQueries is set once the rule engine has loaded a SQL node.
	hasQueries atomic.Bool
}

var (
	_ types.BeforeAspect = (*hops)(nil)
	_ types.AroundAspect = (*hops)(nil)
	_ types.AfterAspect  = (*hops)(nil)
	_ types.EndAspect    = (*hops)(nil)
)

// Order is before RuleGo's debug aspect, the first to outgrow a new goroutine's stack.
func (*hops) Order() int        { return 899 }
func (*hops) New() types.Aspect { return new(hops) }

func (*hops) PointCut(types.RuleContext, types.RuleMsg, string) bool { return true }

func (a *hops) Before(_ types.RuleContext, msg types.RuleMsg, _ string) types.RuleMsg {
	if a.hasQueries.Load() {
		growForQuery(false)
	}
	return msg
}

func (a *hops) End(_ types.RuleContext, msg types.RuleMsg, _ error, _ string) types.RuleMsg {
	if a.hasQueries.Load() {
		growForEnd(false)
	}
	return msg
}

// RuleGo gives each hop, and each end, a new goroutine. Moving its stack costs more than a query does, and by its frames.
// So these two have frames that move it once, while it has few, to the size that a query or a completion needs.
// The arrays are in branches that never run, which saves clearing them.
//
//go:noinline
func growForQuery(use bool) {
	if use {
		occupy(new([3 << 10]byte)[:])
	}
}

//go:noinline
func growForEnd(use bool) {
	if use {
		occupy(new([1 << 10]byte)[:])
	}
}

//go:noinline
func occupy([]byte) {}

// ownTypePrefix starts the types of Weir's nodes. They mark an outage as one, so any other failure of theirs is final, whatever its words.
const ownTypePrefix = "x/stream"

// callerTypes are the stock nodes that run other nodes, and go on with what those give.
var callerTypes = []string{"flow", "ref", "for", "while", "groupAction", "groupFilter"}

// Around makes the hop of a message that is followed. It keeps the message from a node that has a backlog, which it then joins.
func (a *hops) Around(ctx types.RuleContext, msg types.RuleMsg, relation string) (types.RuleMsg, bool) {
	kind := ctx.Self().Type()
	if kind == delayType {
		order.LeaveRoom(ctx.GetContext())
	}
	parent := hopOf(ctx)
	if parent != nil || a.hasQueries.Load() {
		outlastFirstBranch(ctx)
	}
	if parent == nil {
		// A SQL node further in must know who waits for its answer.
		if slices.Contains(callerTypes, kind) && order.HasTicket(ctx.GetContext()) {
			ctx.SetContext(follow(ctx).next(ctx, relation))
		}
		return msg, true
	}
	h := parent.next(ctx, relation)
	ctx.SetContext(h)
	h.awaitSiblings()
	if h.owner == nil {
		return msg, true
	}
	h.input = msg.Copy()
	h.lingers = h.isToLinger()
	if why := h.diversion(); why != nil {
		h.hold(nil)
		h.tellCallers(msg, why)
		h.attempt.endIfAbandoned(false)
		return msg, false
	}
	if h.hasDeadline() {
		h.attempt.watch(h)
		ctx.SetOnAllNodeCompleted(h.complete)
	}
	return msg, true
}

// follow starts an attempt for the message of a sender that is not Weir's. It ends with the branch of this node.
func follow(ctx types.RuleContext) *hop {
	a := new(attempt)
	ctx.SetOnAllNodeCompleted(a.end)
	order.AtEnd(ctx.GetContext(), a.end) // RuleGo does not complete every branch that ends in a join node
	return &hop{Context: baseContext(ctx), attempt: a}
}

// complete follows the end of a node's branch, which a node can bring about without an answer.
func (h *hop) complete() {
	h.attempt.unwatch(h)
	h.attempt.endIfAbandoned(false)
}

// After hears each node's answer, before RuleGo passes the message on.
func (*hops) After(ctx types.RuleContext, msg types.RuleMsg, err error, relation string) types.RuleMsg {
	h := hopOf(ctx)
	switch {
	case h == nil:
	case isPanic(ctx, err):
		cause := fmt.Errorf("the node panicked: %w", err)
		h.panicked.Store(&cause)
	case h.ctx == ctx:
		h.answered(msg, err, relation)
	}
	return msg
}

// isPanic relies on After getting an error that is not the context's own only from RuleGo's recover, whose errors are pointers.
func isPanic(ctx types.RuleContext, err error) bool {
	return err != nil && reflect.TypeOf(err).Kind() == reflect.Pointer && !errors.Is(ctx.GetErr(), err)
}

func (h *hop) answered(msg types.RuleMsg, err error, relation string) {
	wasWatched := h.timer != nil && h.attempt.unwatch(h)
	fails := relation == types.Failure && h.ctx.Self().Type() != types.NodeTypeEnd
	unconnected := fails && !h.leadsOn(types.Failure)
	switch late := h.late.Load(); {
	case late != nil && !unconnected:
		(*late)()
	case !fails || h.final.Load():
	case h.kept.Load():
		h.silenceCaller()
	case unconnected && h.owner != nil:
		h.fail(classify(err, msg, h.ctx.Self().Type()))
		h.silenceCaller()
	case h.owner == nil && h.attempt.resends && stream.IsNotNow(err) && !h.hasOwnedCaller():
		h.kept.Store(true)
		h.attempt.fail(err)
	case unconnected && h.attempt.resends && h.caller == nil && h.outlet != stream.Rejected && !strings.HasPrefix(h.ctx.Self().Type(), ownTypePrefix):
		// With no SQL node there is no backlog, so the sender keeps the message through an outage. Each try passes the other nodes too.
		cause := classify(err, msg, h.ctx.Self().Type())
		if stream.IsNotNow(cause) && chain.MayRepeatUpTo(h.chain().Definition(), h.ctx.GetSelfId()) {
			h.kept.Store(true)
			h.attempt.fail(cause)
		}
	}
	if wasWatched && !h.leadsOn(relation) {
		h.attempt.endIfAbandoned(false)
	}
}

func (h *hop) hasOwnedCaller() bool {
	for c := h.caller; c != nil; c = c.caller {
		if c.owner != nil {
			return true
		}
	}
	return false
}
