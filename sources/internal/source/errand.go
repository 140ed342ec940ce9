package source

import (
	"context"
	"errors"
	"slices"

	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"

	"github.com/weirsql/weir/internal/bundle"
	"github.com/weirsql/weir/internal/rulehost"
)

// errand is one message for a chain, through however many attempts.
type errand struct {
	route *route
	ctx   context.Context
	msg   types.RuleMsg
	// exchange and reply are set for a route with processors.
	exchange *endpointapi.Exchange
	reply    func(*parcel)

	// more, answer and answers are those of a [bundle.Trip].
	more    []*bundle.Message
	answer  bundle.Answer
	answers []bundle.Answer
}

func (e *errand) find() (target, error) {
	pool, path := e.route.pool(), e.route.to.ToString()
	if e.exchange != nil {
		pool = e.route.GetRuleGo(e.exchange)
	}
	if e.route.varies {
		path = e.route.to.ToStringByDict(e.msg.Metadata.GetReadOnlyValues())
	}
	return find(pool, path)
}

// run makes one attempt, and returns why the message must be sent again, or nil.
func (e *errand) run(t target) error {
	trip := &bundle.Trip{Context: e.ctx, Answer: e.answer}
	var root types.RuleContext
	options := slices.Clone(e.route.to.GetOpts())
	if t.named != "" {
		options = append(options, types.WithStartNode(t.named))
	}
	// RuleGo applies options after any wait for a reload, so this sees the node that will run.
	options = append(options, types.WithContext(trip), func(ctx types.RuleContext) {
		if root = ctx; ctx.Self() != nil {
			trip.Node = takerAt(t.chain, ctx.Self())
			if !t.chain.IsDebugMode() && !ctx.Self().IsDebugMode() { // the debug log must show each message
				trip.More = e.more
			}
		}
	}, types.WithOnEnd(func(ctx types.RuleContext, msg types.RuleMsg, err error, _ string) {
		if ctx == nil || ctx == root && err != nil { // it never got to a node
			bundle.AskAgain(trip, err)
		} else if cause := e.passingFault(t, trip, msg, err); cause != nil {
			bundle.AskAgain(trip, cause)
		}
		e.respond(msg, err)
	}))
	t.engine.OnMsgAndWait(e.msg.Copy(), options...)
	if len(trip.Answers) > 0 { // if a later node refused it, the first must not count it twice
		e.answer, e.answers, e.more = trip.Answers[0], trip.Answers, nil
	}
	return trip.Again()
}

// passingFault reads the end of a branch, which may be that of a Failure branch that handled the fault.
func (e *errand) passingFault(t target, trip *bundle.Trip, end types.RuleMsg, err error) error {
	if errors.As(err, new(*rulehost.NotNowError)) || errors.Is(err, context.Canceled) && isStopping(t.engine) {
		return err
	}
	if end.Metadata == nil {
		return nil
	}
	reason, text := end.Metadata.GetValue(keyReason), end.Metadata.GetValue(types.KeyErrorMsg)
	if trip.Passes(reason) && text != "" && reason != e.msg.Metadata.GetValue(keyReason) {
		return errors.New(reason + ": " + text)
	}
	return nil
}

// respond runs the router's to.processors.
func (e *errand) respond(end types.RuleMsg, err error) {
	if e.exchange == nil {
		return
	}
	out := &parcel{from: e.exchange.In.From(), msg: &end, err: err, reply: e.reply}
	exchange := &endpointapi.Exchange{In: e.exchange.In, Out: out, Context: e.exchange.Context}
	for _, step := range e.route.to.GetProcessList() {
		if !step(e.route.Router, exchange) {
			return
		}
	}
}
