package sqlnode

import (
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/bundle"
)

// OnMsgInTurn gives a message's rows to the query, and answers it once.
func (n *node) OnMsgInTurn(ctx types.RuleContext, msg types.RuleMsg) {
	if msg.Metadata == nil {
		msg.Metadata = types.NewMetadata()
	}
	trip := bundle.Arrive(ctx.GetContext(), n)
	if trip != nil && trip.Answer != nil {
		trip.Answer(ctx, msg)
		return
	}
	if n.flushOn != "" && msg.Type == n.flushOn {
		n.role.forget(msg.Metadata)
		if refusal := n.holder.flush(); refusal != nil {
			msg.Metadata.PutValue(keyReason, string(refusal.Reason))
			ctx.TellFailure(msg, refusal.Err)
		} else {
			ctx.TellSuccess(msg)
		}
		return
	}
	in := readInput(&msg, n.columns)
	in.context, in.meta = ctx.GetContext(), pick(msg.Metadata, n.metaKeys)
	var unknown error
	if in.stream, unknown = n.namer.Name(ctx, msg); unknown != nil {
		in.refusal = &engine.Rejection{Reason: engine.ReasonUnknownStream, Err: unknown}
	}
	n.role.forget(msg.Metadata) // only now, for a stream's name may come from it
	if trip != nil && len(trip.More) > 0 && n.takesBundles && in.refusal == nil && !in.none {
		in.more = n.readFollowers(ctx, trip.More)
	}
	outcome := n.holder.take(&in)
	if trip != nil {
		trip.Answers = n.answers(outcome, in.more)
	}
	if in.more != nil {
		in.more.recycle()
	}
	n.answer(ctx, msg, outcome)
}

// byFalse saves an allocation for each filtered message.
var byFalse = []string{types.False}

func (n *node) answer(ctx types.RuleContext, msg types.RuleMsg, outcome Outcome) {
	if outcome.Results == 1 && !outcome.IsArray && !n.alwaysArray {
		outcome.Output = outcome.Output[1 : len(outcome.Output)-1]
	}
	if outcome.mayPass() {
		bundle.AskAgain(ctx.GetContext(), outcome.failure)
	} else if outcome.endsBundle() {
		bundle.MarkLookupFinal(ctx.GetContext())
	}
	n.role.annotate(msg.Metadata, &outcome)
	switch {
	case outcome.failure != nil:
		ctx.TellFailure(msg, outcome.failure.Err)
	case !n.role.transforms():
		ctx.TellSuccess(msg)
	case outcome.Results == 0:
		ctx.TellNext(msg, byFalse...)
	default:
		msg.DataType, msg.Data = types.JSON, types.NewSharedDataFromBytesWithType(outcome.Output, types.JSON)
		ctx.TellSuccess(msg)
	}
}
