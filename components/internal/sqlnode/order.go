package sqlnode

import (
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/order"
)

// OnMsg takes a message, after those that entered the chain before it if the query has state.
func (n *node) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	if n.order.on {
		order.Deliver(n, ctx, msg)
	} else {
		n.OnMsgInTurn(ctx, msg)
	}
}

func (n *node) Ordered() (time.Duration, bool) { return n.order.timeout, n.order.on }
func (n *node) OrderTimedOut()                 { n.holder.noteOrderTimeout() }
