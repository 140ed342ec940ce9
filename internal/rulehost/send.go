package rulehost

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
)

// Sender is who a batch comes from.
type Sender struct {
	// Node is the id of the stage that it leaves, and empty for a source.
	Node string
	// Retry is a source's. It is told why the chain has refused a message for now, waits, and reports whether to try again.
	Retry func(cause error) bool
	// Abandoned is closed once a source has stopped waiting for the batch.
	Abandoned <-chan struct{}

	// owner is the last SQL node that the batch came through, and upstream the last job with state.
	owner    *Binding
	upstream *stream.Job
	// waiter is the job whose delivery it is, if it is one's.
	waiter *stream.Job
	// through are the jobs whose answers it holds.
	through []*stream.Job
	// letters are the messages as a backlog has them, if they come from one.
	letters []*stream.Letter
	// keeps is set if it keeps a message that fails, and sends it again, so that no backlog may take it.
	keeps bool
}

// start returns the hop from which one of the sender's messages sets out.
func (s *Sender) start(m *stream.Message, done func(error)) *hop {
	a := &attempt{resends: true, senderKeeps: s.keeps, waiter: s.waiter, done: done}
	for _, job := range s.through {
		a.carried = append(a.carried, carried{job: job})
	}
	return &hop{
		Context: order.Exempt(context.Background()), attempt: a,
		owner: s.owner, upstream: s.upstream, outlet: m.Outlet, callers: m.Callers, position: m.Position, changes: changesIn(m),
	}
}

// newContext returns one in which a node has just dealt with a message, or nil if there is no such node.
//
// A message sent through the rule engine instead would be refused during Stop, wait
// out a reload, and not find an engine that is in no pool.
func newContext(chain *ruleengine.RuleChainCtx, id string, from *hop, pool types.Pool) *ruleengine.DefaultRuleContext {
	if chain == nil {
		return nil
	}
	self, found := chain.GetNodeById(nodeID(id))
	if !found {
		return nil
	}
	ctx := ruleengine.NewRuleContext(from, configOf(chain), chain, self, self, pool, from.onEnd, chain.GetRuleEnginePool())
	ctx.GetNodeOutputCache().SetCacheableNodes(chain.GetReferencedNodes())
	if chain.IsDebugMode() {
		ctx.SetDebugMode(true)
	}
	ctx.SetOnAllNodeCompleted(from.attempt.end)
	return ctx
}

// tell sends a message down a relation of the node, or down Failure if it has a cause.
func (p *Place) tell(from *hop, msg types.RuleMsg, relation string, cause error) {
	pool := &heldPool{pool: p.Config.Pool}
	defer pool.start()
	switch ctx := newContext(p.Chain, p.ID, from, pool); {
	case ctx == nil:
		p.Warnf("a message is dropped: the node is in no chain, so nothing follows its %s relation", relation)
		from.attempt.end()
	case cause != nil:
		ctx.TellFailure(msg, cause)
	default:
		ctx.TellNext(msg, relation)
	}
}

// onEnd hears of each end of a message that set out from this hop.
func (h *hop) onEnd(ctx types.RuleContext, msg types.RuleMsg, err error, relation string) {
	switch {
	case relation != types.Failure:
		if len(h.callers) > 0 && relation != "" {
			h.returnToCaller(msg, relation)
		}
	case hopOf(ctx) == h && h.outlet != stream.Rejected:
		// A reload has dropped the aspect that would have followed it, so all that can be done is to send it again as a whole.
		if cause := classify(err, msg, ctx.Self().Type()); stream.IsNotNow(cause) {
			h.attempt.fail(cause)
		} else if h.owner != nil {
			h.owner.Warnf("a result is dropped, because a reload has removed Weir's aspects: %v", cause)
		}
	}
}

// returnToCaller does for an answer what the flow node that first waited for it would have done.
func (h *hop) returnToCaller(msg types.RuleMsg, relation string) {
	caller := h.callers[0]
	place := Place{Config: h.owner.Config, Chain: h.owner.chainNamed(caller.Chain), ID: caller.Node, Type: "flow"}
	if place.Chain == nil {
		h.attempt.fail(&stream.NotNowError{Err: fmt.Errorf("there is no chain %q to return to", caller.Chain)})
		return
	}
	sender := Sender{owner: h.owner, upstream: h.upstream, waiter: h.attempt.waiter, keeps: h.attempt.senderKeeps}
	ended := make(chan error, 1)
	from := sender.start(&stream.Message{Outlet: h.outlet, Callers: h.callers[1:], Position: h.position}, func(err error) { ended <- err })
	from.changes = h.changes
	place.tell(from, msg, relation, nil)
	if err := <-ended; err != nil {
		h.attempt.fail(err)
	}
}

// send starts a message on its way from the node, by its outlet. The message must own its bytes.
func (p *Place) send(m *stream.Message, sender *Sender, done func(error)) {
	p.tell(sender.start(m, done), RuleMsg(m), p.relationOf(m.Outlet), m.Cause)
}

// Send sends a message of the node's own down a relation, or down Failure if it has a cause. done hears
// of the end of its branches: nil, or a stage's reason to send it again at the same position in another run.
// isHeld reports whether a node keeps it waiting on purpose, as a sink does in an outage.
func (p *Place) Send(msg types.RuleMsg, relation string, cause error, at stream.Position, done func(error)) (isHeld func() bool) {
	m := stream.Message{Position: at}
	if cause != nil {
		m.Outlet = stream.Rejected
	}
	from := new(Sender).start(&m, done)
	p.tell(from, msg, relation, cause)
	return func() bool { return from.attempt.holds.Load() > 0 }
}

// SendRefused is Send for rows that the node has refused, which stay changes if they were. msg has them as its body.
func (p *Place) SendRefused(msg types.RuleMsg, rows *stream.Message, cause error, done func(error)) {
	m := stream.Message{Outlet: stream.Rejected, Data: rows.Data, ChangesOf: rows.ChangesOf}
	p.tell(new(Sender).start(&m, done), msg, types.Failure, cause)
}

// Stage is a node that takes whole batches from a source or a stage that leads straight to it.
type Stage interface {
	// TakesBatches is false if, as it is configured, it needs each message by itself.
	TakesBatches() bool
	// TakeBatch takes the first messages, at least one unless it fails, and returns once its answers to
	// them have been carried on. An error is why it cannot take the next for now.
	TakeBatch(messages []stream.Message, sender Sender) (taken int, err error)
}

// stageAt returns nil unless the node takes batches. One in debug mode does not, since its log must show each message.
func stageAt(chain *ruleengine.RuleChainCtx, node types.NodeCtx) Stage {
	stage, ok := instanceOf(node).(Stage)
	if !ok || !stage.TakesBatches() || node.IsDebugMode() || chain.IsDebugMode() {
		return nil
	}
	return stage
}

// stagesAfter returns the nodes that an outlet leads to, if there are some and they all take batches.
func (p *Place) stagesAfter(outlet stream.Outlet) []types.NodeCtx {
	next := successors(p.Chain, p.ID, p.relationOf(outlet))
	if len(next) == 0 || outlet == stream.Rejected || slices.ContainsFunc(next, func(n types.NodeCtx) bool { return stageAt(p.Chain, n) == nil }) {
		return nil
	}
	if self, found := p.Chain.GetNodeById(nodeID(p.ID)); !found || self.IsDebugMode() {
		return nil
	}
	return next
}

// connected returns the outlets of inputs that lead to a node.
func (p *Place) connected() (outlets stream.Outlets) {
	for _, outlet := range []stream.Outlet{stream.Taken, stream.Filtered, stream.Rejected} {
		if len(successors(p.Chain, p.ID, RelationOf(outlet))) > 0 {
			outlets = outlets.With(outlet)
		}
	}
	return outlets
}

// alike returns how many of the messages, from the first, can leave as one batch.
func alike(messages []stream.Message) int {
	for i := range messages {
		if messages[i].Outlet != messages[0].Outlet || len(messages[i].Callers) > 0 {
			return i
		}
	}
	return len(messages)
}

// Forward carries the first of a stage's answers to the ends of their branches, and returns how many it has.
// An error is why it could not, and none of them counts as carried.
func (p *Place) Forward(answers []stream.Message, sender Sender) (int, error) {
	select {
	case <-sender.Abandoned:
		return 0, stream.ErrStopped
	default:
	}
	sender.Node = p.ID
	count := alike(answers)
	stages := p.stagesAfter(answers[0].Outlet)
	if count == 0 || stages == nil {
		return 1, p.forwardOne(answers[0], &sender)
	}
	for _, node := range stages {
		if err := p.handOver(node, answers[:count], sender); err != nil {
			return count, err
		}
	}
	return count, nil
}

func (p *Place) forwardOne(m stream.Message, sender *Sender) error {
	m.Data = bytes.Clone(m.Data) // it may borrow a source's buffer, and nodes may keep what they are given
	ended := make(chan error, 1)
	for {
		p.send(&m, sender, func(err error) { ended <- err })
		err := <-ended
		if err == nil || sender.owner != nil || sender.Retry == nil || !sender.Retry(err) {
			return err
		}
		m.Position.Run = stream.NewRun()
	}
}

// handOver gives a stage all the messages. What it refuses for now goes to the
// backlog of the last SQL node before it or, with none, waits for the source's patience.
// For a sink that lingers, they all go to that backlog.
func (p *Place) handOver(node types.NodeCtx, messages []stream.Message, sender Sender) error {
	to := sender.owner.addressOf(p.Chain, node.GetNodeId().Id)
	lingers := batchingAt(p.Chain, node).Linger > 0
	hasBacklog := sender.owner != nil && !sender.keeps
	for len(messages) > 0 {
		var refusal error
		if !hasBacklog || !lingers && sender.owner.Job.Backlogs.Diverts(to) == nil {
			var taken int
			taken, refusal = takeBatch(stageAt(p.Chain, node), messages, sender)
			messages = messages[taken:]
			if refusal == nil {
				continue
			}
		}
		switch {
		case hasBacklog:
			if _, err := sender.owner.Job.Backlogs.Hold(p.letter(&messages[0], to), refusal); err != nil {
				return err
			}
			messages = messages[1:]
		case sender.Retry == nil || !sender.Retry(refusal):
			return refusal
		}
	}
	return nil
}

// takeBatch accepts a nil stage, which a reload of that one node can leave.
// It contains a panic, as RuleGo would.
func takeBatch(stage Stage, messages []stream.Message, sender Sender) (taken int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &stream.NotNowError{Err: fmt.Errorf("the node panicked: %v", cause)}
		}
	}()
	if stage == nil {
		return 0, &stream.NotNowError{Err: errReloading}
	}
	return stage.TakeBatch(messages, sender)
}

func (p *Place) letter(m *stream.Message, to stream.Address) *stream.Letter {
	relation := p.relationOf(m.Outlet)
	return &stream.Letter{Message: *m, To: to, From: p.ID, Relation: relation, Siblings: siblings(successors(p.Chain, p.ID, relation), to.Node)}
}
