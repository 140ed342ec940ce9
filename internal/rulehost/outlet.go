package rulehost

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/stream"
)

// outlet is a binding as its job's [stream.Chain].
type outlet Binding

func (b *Binding) sender() Sender {
	b.sawPool.Do(b.SeePool)
	s := Sender{Node: b.ID, owner: b, waiter: b.Job}
	if b.config.Query.Stateful() {
		s.upstream = b.Job
	}
	return s
}

// Span lets messages go together only to stages that keep them, and to sinks that take batches.
// Each delivery to any other node is noted by itself, so that a crash repeats at most one.
func (o *outlet) Span(messages []stream.Message) int {
	if count := alike(messages); count > 1 && o.endsInBatches(messages[0].Outlet, 0) {
		return count
	}
	return 1
}

// endsInBatches reports whether an outlet leads only to stages, and through them to nothing that takes one message at a time.
func (p *Place) endsInBatches(outlet stream.Outlet, depth int) bool {
	const deepest = 8 // which also ends a loop
	stages := p.stagesAfter(outlet)
	return stages != nil && depth < deepest && !slices.ContainsFunc(stages, func(node types.NodeCtx) bool {
		if batchingAt(p.Chain, node).Rows > 0 {
			return false
		}
		next := Place{Chain: p.Chain, ID: node.GetNodeId().Id}
		if b := bindingAt(p.Chain, next.ID); b != nil && !b.transforms && !next.connected().Has(stream.Taken) {
			return false
		}
		return !next.endsInBatches(stream.Transformed, depth+1)
	})
}

func (o *outlet) Send(messages []stream.Message, done func(error)) {
	sender := (*Binding)(o).sender()
	if o.stagesAfter(messages[0].Outlet) == nil && len(messages) == 1 {
		o.send(&messages[0], &sender, done)
		return
	}
	go func() {
		var err error
		for rest := messages; len(rest) > 0 && err == nil; {
			var sent int
			sent, err = o.Forward(rest, sender)
			rest = rest[sent:]
		}
		done(err)
	}()
}

// chainNamed returns a chain of the node's pool, or its own for an empty id, or nil.
func (b *Binding) chainNamed(id string) *ruleengine.RuleChainCtx {
	if id == "" || b.Chain == nil {
		return b.Chain
	}
	e, found := b.Chain.GetRuleEnginePool().Get(id)
	if !found || isReloading(e) || IsStopping(e) {
		return nil
	}
	return RootOf(e)
}

// Retry gives a letter to its node alone. The branch goes on from there as it would have.
func (o *outlet) Retry(l *stream.Letter, timeout time.Duration, done func(error)) {
	b := (*Binding)(o)
	sender := b.sender()
	chain := b.chainNamed(l.To.Chain)
	if chain == nil {
		done(&stream.NotNowError{Err: fmt.Errorf("the chain %q is not running", l.To.Chain)})
		return
	}
	to, found := chain.GetNodeById(nodeID(l.To.Node))
	if !found {
		go func() { done(b.redirect(l, chain)) }()
		return
	}
	from := sender.start(&l.Message, done)
	from.retry = &retry{timeout, done}
	ctx := newContext(chain, l.From, from, b.Config.Pool)
	if ctx == nil {
		ctx = newContext(chain, l.To.Node, from, b.Config.Pool)
	}
	for i := range l.Outputs {
		ctx.StoreNodeOutput(l.Outputs[i].Node, RuleMsg(&l.Outputs[i].Message))
	}
	go runNode(ctx, chain, to, LetterMsg(l), l.Relation, from.attempt)
}

// LetterMsg returns a letter's message as it came to its node.
func LetterMsg(l *stream.Letter) types.RuleMsg {
	msg := RuleMsg(&l.Message)
	if l.MessageID != "" {
		msg.Id, msg.Ts = l.MessageID, l.Timestamp
	}
	return msg
}

// runNode does for one node what RuleGo does for all that a relation leads to.
func runNode(from *ruleengine.DefaultRuleContext, chain *ruleengine.RuleChainCtx, node types.NodeCtx, msg types.RuleMsg, relation string, a *attempt) {
	defer func() {
		if cause := recover(); cause != nil {
			a.fail(fmt.Errorf("the node panicked: %v", cause))
			a.end()
		}
	}()
	ctx := from.NewNextNodeRuleContext(node)
	ctx.GetRelationTypes()[0] = relation
	around, before, _ := chain.GetAspects().GetNodeAspects()
	for _, aspect := range before {
		if aspect.PointCut(ctx, msg, relation) {
			msg = aspect.Before(ctx, msg, relation)
		}
	}
	runs := true
	for _, aspect := range around {
		if aspect.PointCut(ctx, msg, relation) {
			var allowed bool
			msg, allowed = aspect.Around(ctx, msg, relation)
			runs = runs && allowed
		}
	}
	if runs {
		node.OnMsg(ctx, msg)
	} else {
		a.end()
	}
}

// redirect gives a letter whose node an edit has removed to the nodes that have taken its place.
func (b *Binding) redirect(l *stream.Letter, chain *ruleengine.RuleChainCtx) error {
	from, relation := l.From, l.Relation
	if _, found := chain.GetNodeById(nodeID(from)); !found && l.To.Chain == "" {
		from, relation = b.ID, RelationOf(l.Outlet)
	}
	next := successors(chain, from, relation)
	err := errors.New("the node has been removed, and no other has taken its place")
	for _, id := range siblings(next, "") {
		if slices.Contains(l.Siblings, id) {
			continue
		}
		moved := *l
		moved.To.Node, moved.From, moved.Relation, moved.Siblings = id, from, relation, siblings(next, id)
		moved.Position = l.Position.Via(stream.StepOf(l.To.Node)) // newer messages have gone ahead of it
		_, err = b.Job.Backlogs.Hold(&moved, nil)
		if err != nil {
			break
		}
	}
	return err
}
