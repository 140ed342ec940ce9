package rulehost

import (
	"slices"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/components/common"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
)

// diversion returns why the message must join the node's backlog, or nil. One that lingers joins it at the node, in its turn.
func (h *hop) diversion() error {
	if h.retry != nil || h.lingers || h.attempt.senderKeeps {
		return nil
	}
	return h.owner.Job.Backlogs.Diverts(h.address(h.owner))
}

// fail keeps a message that the node has failed: in the node's backlog, unless that is where it came from.
// Call late if the node takes it after all.
func (h *hop) fail(cause error) (late func()) {
	if h.retry == nil {
		return h.hold(cause)
	}
	h.kept.Store(true)
	h.attempt.fail(cause)
	return func() { h.retry.done(nil) }
}

// hold waits for room in the backlog.
func (h *hop) hold(cause error) (late func()) {
	h.kept.Store(true)
	if h.attempt.senderKeeps {
		h.attempt.fail(cause)
		return func() {}
	}
	defer order.KeepRoom(h.Context)()
	late, err := h.owner.Job.Backlogs.Hold(h.letter(), cause)
	if err != nil {
		h.kept.Store(false)
		h.attempt.fail(err)
		return func() {}
	}
	return late
}

func (h *hop) letter() *stream.Letter {
	l := &stream.Letter{
		Message: MessageOf(&h.input), To: h.address(h.owner), Relation: h.relation,
		MessageID: h.input.Id, Timestamp: h.input.Ts,
	}
	l.Position, l.Outlet, l.Rows, l.Callers = h.before.Visit(h.visit), h.outlet, CountRows(l.Data), h.waitingCallers(h.owner)
	l.ChangesOf = h.changes.tableOf(l.Data)
	if from := h.ctx.From(); from != nil {
		l.From = from.GetNodeId().Id
	}
	l.Siblings = siblings(successors(h.chain(), l.From, l.Relation), l.To.Node)
	for _, id := range h.chain().GetNodeDependencies(l.To.Node) {
		if output, found := h.ctx.GetNodeRuleMsg(id); found {
			l.Outputs = append(l.Outputs, stream.NodeOutput{Node: id, Message: MessageOf(&output)})
		}
	}
	return l
}

func siblings(nodes []types.NodeCtx, of string) (ids []string) {
	for _, node := range nodes {
		ids = append(ids, node.GetNodeId().Id)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == of })
}

// CountRows takes whatever is not a JSON array of rows for one.
func CountRows(data []byte) (rows int) {
	if elements, _ := engine.SplitArray(data); elements != nil {
		for range elements {
			rows++
		}
	}
	return max(rows, 1)
}

// silenceCaller keeps the failure of a message that is in a backlog from being taken for the caller's own.
// A for node would give up on its other items, so it does not hear of it. A flow node must, in order to end.
func (h *hop) silenceCaller() {
	if h.caller == nil || !h.kept.Load() {
		return
	}
	if _, isFor := instanceOf(h.caller.ctx.Self()).(*common.ForNode); isFor {
		h.ctx.SetEndFunc(nil)
	} else {
		h.caller.kept.Store(true)
	}
}

// tellCallers gives whoever waits for a diverted message the failure that it would have met.
func (h *hop) tellCallers(msg types.RuleMsg, why error) {
	h.silenceCaller()
	if end := h.ctx.GetEndFunc(); end != nil {
		msg = msg.Copy()
		if msg.Metadata == nil {
			msg.Metadata = types.NewMetadata()
		}
		msg.Metadata.PutValue(types.KeyErrorMsg, why.Error())
		end(h.ctx, msg, why, types.Failure)
	}
}

// Defer is a stage's answer to a message that it cannot take for now. If someone will send
// the message again it ends quietly, whatever is connected. Otherwise it leaves by Failure.
func Defer(ctx types.RuleContext, msg types.RuleMsg, cause error) {
	h := hopOf(ctx)
	switch {
	case h == nil || !h.attempt.resends:
		ctx.TellFailure(msg, cause)
		return
	case h.ctx == ctx && h.owner != nil:
		h.attempt.unwatch(h)
		h.fail(cause)
	default:
		h.attempt.fail(cause)
	}
	ctx.TellNext(msg)
}
