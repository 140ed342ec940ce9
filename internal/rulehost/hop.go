package rulehost

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/components/common"
	"github.com/rulego/rulego/components/flow"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
)

// The stock nodes that keep a message on purpose.
const (
	delayType = "delay"
	joinType  = "join"
)

// hop is a message at one node. It is the context that the node is given, so nothing that a user writes can change it.
// A hop with no ctx stands for the sender: a source, or a stage that has answered.
type hop struct {
	context.Context
	attempt *attempt
	// parent is the hop before. caller is that of the flow, for or other node which waits for this part of the chain.
	parent, caller *hop

	// owner is the SQL node whose backlog takes the message if a node fails it, or nil if a failure is the sender's.
	// upstream is the last job with state that the message came through, and outlet how it left the last stage.
	owner    *Binding
	upstream *stream.Job
	outlet   stream.Outlet
	// callers are those that an answer which has outlived its sender must return to.
	callers []stream.Address
	// before is the message's position before this node, and position that at it. visit counts its earlier visits.
	before, position stream.Position
	visit            int
	// changes is nil unless the last SQL node ends in EMIT CHANGES. passedOn, if set, takes its place after this node.
	changes, passedOn *changes
	// retry is set on the sender of a letter, and on the hop of the node that the letter is for.
	retry *retry
	// lingers is set if the node is a sink that will put the message in its backlog, to wait for a batch to fill.
	lingers bool

	ctx      types.RuleContext
	relation string
	// input is the message as it came, if there is an owner.
	input types.RuleMsg
	timer *time.Timer
	// late is set once the message is in a backlog for want of an answer, and tells that of an answer after all.
	late atomic.Pointer[func()]
	// kept is set once the message is in a backlog, here or in what this node has called. final is set once this node has rejected it for good.
	kept, final atomic.Bool
	// returned is the latest answer that a SQL node has given in what this node has called.
	returned atomic.Pointer[hop]
	// panicked is the panic of a node after this one.
	panicked atomic.Pointer[error]
	// line is where the branches after this node wait for each other.
	line startingLine
}

// retry is a letter's next try.
type retry struct {
	timeout time.Duration
	done    func(error)
}

type hopKey struct{}

func (h *hop) Value(key any) any {
	if key == (hopKey{}) {
		return h
	}
	return h.Context.Value(key)
}

// hopOf returns nil for a message that no source of Weir's has sent, and that is no SQL node's answer.
func hopOf(ctx types.RuleContext) *hop {
	c := ctx.GetContext()
	h, isHop := c.(*hop)
	if !isHop && c != nil {
		h, _ = c.Value(hopKey{}).(*hop)
	}
	return h
}

// ownHopOf returns the hop of the node that has a context, or nil.
func ownHopOf(ctx types.RuleContext) *hop {
	if h := hopOf(ctx); h != nil && h.ctx == ctx {
		return h
	}
	return nil
}

// baseContext returns a message's context without its hop, so that contexts do not nest ever deeper in a loop.
func baseContext(ctx types.RuleContext) context.Context {
	switch c := ctx.GetContext().(type) {
	case nil:
		return context.Background()
	case *hop:
		return c.Context
	default:
		return c
	}
}

// next returns the hop at the node that a context is for.
func (h *hop) next(ctx types.RuleContext, relation string) *hop {
	next := &hop{Context: baseContext(ctx), attempt: h.attempt, parent: h, caller: h.caller, ctx: ctx, relation: relation}
	from := h
	isCall := h.ctx != nil && relation == "" && ctx.From() == ctx.Self()
	if returned := h.returned.Load(); returned != nil && !isCall {
		from = returned
	}
	next.owner, next.upstream, next.outlet, next.callers, next.before = from.owner, from.upstream, from.outlet, h.callers, from.position
	next.changes = cmp.Or(h.passedOn, h.changes)
	if isCall {
		next.caller = h
		if !h.isTransparent() {
			next.owner = nil // so the caller fails, and is tried again as a whole
		}
	}
	if h.ctx == nil {
		next.retry = h.retry
	}
	next.closeLoop()
	if next.before.Known() {
		next.position = next.before.Via(stream.StepOf(ctx.GetSelfId()))
		next.visit = h.attempt.visit(next.position.Origin)
	}
	return next
}

// closeLoop makes a message that has come round to a node again the same as it was there before, however many rounds it has made.
func (h *hop) closeLoop() {
	for earlier := h.parent; earlier.ctx != nil && earlier.caller == h.caller; earlier = earlier.parent {
		if earlier.ctx.Self() == h.ctx.Self() {
			h.before = earlier.before
			return
		}
	}
}

func (h *hop) chain() *ruleengine.RuleChainCtx {
	chain, _ := h.ctx.RuleChain().(*ruleengine.RuleChainCtx)
	return chain
}

func (h *hop) leadsOn(relation string) bool {
	return len(successors(h.chain(), h.ctx.GetSelfId(), relation)) > 0
}

// isTransparent reports whether the hop's node calls others, and can do without an answer from one whose message has gone to a backlog.
func (h *hop) isTransparent() bool {
	switch node := instanceOf(h.ctx.Self()).(type) {
	case *common.ForNode:
		return !h.leadsOn(types.Failure) && (node.Config.Mode == common.DoNotProcess || node.Config.Mode == common.AsyncProcess)
	case *flow.ChainNode:
		return !h.leadsOn(types.Failure) && (node.Config.Extend || !h.leadsOn(types.Success))
	}
	return false
}

// callerHandlesFailure reports whether a node that waits for this one has its Failure connected.
func (h *hop) callerHandlesFailure() bool {
	for c := h.caller; c != nil; c = c.caller {
		if c.leadsOn(types.Failure) {
			return true
		}
	}
	return false
}

// waitingCallers returns the flow nodes that go on with what this part of the chain gives, innermost first.
func (h *hop) waitingCallers(owner *Binding) (callers []stream.Address) {
	for c := h.caller; c != nil; c = c.caller {
		if node, isFlow := instanceOf(c.ctx.Self()).(*flow.ChainNode); !isFlow || !node.Config.Extend {
			return callers
		}
		callers = append(callers, c.address(owner))
	}
	return append(callers, h.callers...)
}

func (h *hop) address(owner *Binding) stream.Address {
	return owner.addressOf(h.chain(), h.ctx.GetSelfId())
}

// addressOf names a node as the binding's backlogs do. It accepts a nil binding.
func (b *Binding) addressOf(chain *ruleengine.RuleChainCtx, id string) stream.Address {
	at := stream.Address{Node: id}
	if b != nil && chain != b.Chain && chainID(chain) != chainID(b.Chain) {
		at.Chain = chainID(chain)
	}
	return at
}

// hasDeadline reports whether the node must answer within the owner's deliveryTimeout.
func (h *hop) hasDeadline() bool {
	if h.owner == nil {
		return false
	}
	if kind := h.ctx.Self().Type(); kind == delayType || kind == joinType {
		return false
	}
	_, isBound := instanceOf(h.ctx.Self()).(Bound)
	return !isBound && !h.isTransparent()
}

func (h *hop) startTimer() {
	timeout := h.owner.config.DeliveryTimeout
	if h.retry != nil {
		timeout = h.retry.timeout
	}
	h.timer = time.AfterFunc(timeout, h.expire)
}

func (h *hop) expire() {
	if !h.attempt.unwatch(h) {
		return
	}
	cause := stream.ErrNoAnswer
	if panicked := h.parent.panicked.Load(); panicked != nil {
		cause = *panicked
	}
	late := h.fail(cause)
	h.late.Store(&late)
	h.attempt.endIfAbandoned(true)
}

// Hold is for a node that applies back-pressure: its message is not sent again, however long the node keeps it.
// Call release when the wait is over.
func Hold(ctx types.RuleContext) (release func()) {
	for h := ownHopOf(ctx); h != nil; h = h.caller {
		h.attempt.unwatch(h)
	}
	giveUpRoom := order.KeepRoom(ctx.GetContext())
	h := hopOf(ctx)
	if h == nil {
		return giveUpRoom
	}
	resume := func() {}
	if h.attempt.waiter != nil {
		resume = h.attempt.waiter.Excuse()
	}
	h.attempt.holds.Add(1)
	return func() {
		h.attempt.holds.Add(-1)
		resume()
		giveUpRoom()
	}
}

// PositionOf returns that of the message at a node. It is zero if the message's sender cannot tell.
func PositionOf(ctx types.RuleContext) stream.Position {
	if h := hopOf(ctx); h != nil {
		return h.position.Visit(h.visit)
	}
	return stream.Position{}
}

// WillRetry reports whether a node's failure, by an unconnected Failure, puts its message in a backlog.
func WillRetry(ctx types.RuleContext) bool {
	h := ownHopOf(ctx)
	return h != nil && h.owner != nil && !h.leadsOn(types.Failure)
}

// IsKept reports whether a message that has ended by Failure is in a backlog, or will be sent again.
func IsKept(ctx types.RuleContext) bool {
	h := ownHopOf(ctx)
	return h != nil && h.kept.Load()
}

// IsResult reports whether a message that a job has sent by itself holds results. It is false for any other message.
func IsResult(ctx types.RuleContext) bool {
	h := hopOf(ctx)
	return h != nil && h.retry != nil && (h.outlet == stream.Emitted || h.outlet == stream.Transformed)
}

// Reject sends a message down Failure for good: it is counted as rejected, so no backlog takes it.
func Reject(ctx types.RuleContext, msg types.RuleMsg, cause error) {
	for h := ownHopOf(ctx); h != nil; h = h.caller {
		h.final.Store(true)
	}
	ctx.TellFailure(msg, cause)
}
