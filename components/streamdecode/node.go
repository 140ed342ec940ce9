// Package streamdecode registers x/streamDecode, the RuleGo node that turns
// payloads into JSON for the SQL nodes. The package weir does not import it:
//
//	import _ "github.com/weirsql/weir/components/streamdecode"
package streamdecode

import (
	"errors"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/components/streamdecode/internal/typing"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/form"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
)

// Type is the node's type in a chain.
const Type = "x/streamDecode"

// orderTimeout is how long the rate limit waits for an earlier message, as the SQL nodes do by default.
const orderTimeout = time.Second

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return new(node) }

type node struct {
	*ledger
	outlet  *outlet
	stages  *stages
	limiter *limiter // nil with no interval
	flushOn string
}

var (
	_ order.Node       = (*node)(nil)
	_ rulehost.Keeper  = (*node)(nil)
	_ rulehost.Stage   = (*node)(nil)
	_ rulehost.Decoder = (*node)(nil)
)

func (*node) New() types.Node { return New() }
func (*node) Type() string    { return Type }

func (*node) Def() types.ComponentForm {
	fields := form.Fields(defaults())
	form.Entries(fields, "schema", typing.Form())
	return form.Finish(
		types.ComponentForm{Label: "Stream decode", Category: "stream", Fields: fields, RelationTypes: &[]string{types.Success, types.False, types.Failure}},
		"Thins out, decompresses, decodes and validates payloads for the SQL nodes.",
		"Success has the rows as JSON, False the input that the rate limit took, and Failure the input that was rejected.",
	)
}

// Init acquires nothing, because RuleGo never destroys the nodes of a chain that fails to load.
func (n *node) Init(ruleConfig types.Config, configuration types.Configuration) error {
	place := rulehost.NewPlace(Type, ruleConfig, configuration)
	n.ledger = &ledger{place: place, log: place.NewLog(), tallies: new(tallies)}
	if former, ok := rulehost.Predecessor(place).(*node); ok {
		n.tallies = former.tallies
	}
	n.outlet = &outlet{ledger: n.ledger}
	c, err := readConfig(configuration, n.warn)
	if err != nil {
		return err
	}
	n.stages, err = newStages(c, n.ledger)
	if err != nil {
		return err
	}
	n.flushOn = c.FlushOn
	n.limiter, err = newLimiter(c, n.stages, n.outlet)
	if err != nil {
		return err
	}
	return place.CheckConnections(n)
}

func (n *node) OnMsg(ctx types.RuleContext, msg types.RuleMsg) { order.Deliver(n, ctx, msg) }

// Ordered is what makes the latest message the last to enter the chain, and not the last to reach the node.
// It also keeps Sparkplug's data behind its birth.
func (n *node) Ordered() (time.Duration, bool) {
	return orderTimeout, n.limiter != nil || n.stages != nil && n.stages.sparkplug != nil
}

var (
	errOvertaken = errors.New("an earlier message did not come in time")
	errCrowded   = &stream.NotNowError{Err: errors.New("the chain has too many messages under way")}
)

func (n *node) OrderTimedOut() { n.note("messages that were not waited for", 1, errOvertaken) }

func (n *node) OnMsgRefused(ctx types.RuleContext, msg types.RuleMsg) {
	rulehost.ForgetVerdict(&msg, false)
	refused := n.reject(stageInput, stream.ReasonOverloaded, errCrowded)
	rulehost.Defer(ctx, refused.onto(msg), refused.cause)
}

func (n *node) OnMsgInTurn(ctx types.RuleContext, msg types.RuleMsg) {
	rulehost.ForgetVerdict(&msg, false)
	if n.flushOn != "" && msg.Type == n.flushOn {
		release := rulehost.Hold(ctx)
		n.FlushResults()
		release()
		ctx.TellSuccess(msg)
		return
	}
	if len(msg.GetBytes()) > payload.MaxBytes {
		fail(ctx, msg, n.reject(stageInput, engine.ReasonTooLarge, payload.ErrOversized))
		return
	}
	if err := n.stages.sparkplug.open(); err != nil {
		rulehost.Defer(ctx, n.reject(stageInput, stream.ReasonStorage, err).onto(msg), err)
		return
	}
	n.pass(stageInput)
	if n.limiter != nil {
		switch refused := n.limiter.take(ctx, msg); {
		case refused == nil:
			ctx.TellNext(msg, types.False)
		case stream.IsNotNow(refused.cause):
			rulehost.Defer(ctx, refused.onto(msg), refused.cause)
		default:
			fail(ctx, msg, refused)
		}
		return
	}
	m := rulehost.MessageOf(&msg)
	m.Position = rulehost.PositionOf(ctx)
	result, refused := n.stages.runMessage(&m)
	if err := n.stages.sparkplug.save(); err != nil {
		unsaved := rejection{reason: stream.ReasonStorage, cause: err}
		rulehost.Defer(ctx, unsaved.onto(msg), err)
		return
	}
	if refused != nil {
		fail(ctx, msg, refused)
		return
	}
	n.outlet.sendRejectedRows(result, msg, m.Position)
	ctx.TellSuccess(result.onto(msg))
}

// FlushResults ends the interval now, and waits for what was kept to be delivered.
func (n *node) FlushResults() {
	if n.limiter != nil {
		n.limiter.flush()
	}
	n.log.WriteHeldBack()
}

// ResumeKeeping sends on what an earlier run has left.
func (n *node) ResumeKeeping() {
	if n.limiter != nil {
		n.limiter.resume()
	}
}

func (n *node) StopKeeping() {
	if n.limiter != nil {
		n.limiter.stopped.Store(true)
	}
	n.FlushResults()
}

func (n *node) Destroy() {
	if n.ledger != nil {
		n.StopKeeping()
	}
	if n.limiter != nil {
		n.limiter.close()
	}
	if n.stages != nil {
		n.stages.sparkplug.close()
	}
}
