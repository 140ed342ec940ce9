package sqlnode

import (
	"errors"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost/order"
)

// OnMsg takes a message, after those that entered the chain before it if the query has state.
func (n *node) OnMsg(ctx types.RuleContext, msg types.RuleMsg) { order.Deliver(n, ctx, msg) }

func (n *node) OnMsgRefused(ctx types.RuleContext, msg types.RuleMsg) {
	if msg.Metadata == nil {
		msg.Metadata = types.NewMetadata()
	}
	in := readInput(&msg, n.columns)
	in.refusal = &engine.Rejection{Reason: reasonOverloaded, Err: errors.New("the chain has too many messages under way")}
	n.role.forget(msg.Metadata)
	n.answer(ctx, msg, n.holder.take(&in))
}

func (n *node) Ordered() (time.Duration, bool) { return n.order.timeout, n.order.on }
func (n *node) OrderTimedOut()                 { n.holder.noteOrderTimeout() }
