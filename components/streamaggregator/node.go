// Package streamaggregator registers x/streamAggregator, the RuleGo node that runs window queries.
package streamaggregator

import (
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/sqlnode"
)

// Type is the node's type in a chain.
const Type = sqlnode.AggregatorType

// StreamEvent is the type of the node's result messages, and the relation that they take.
const StreamEvent = sqlnode.StreamEvent

func init() { sqlnode.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return &node{Config: sqlnode.Defaults()} }

type node struct {
	sqlnode.Base
	Config sqlnode.Config
}

func (*node) New() types.Node { return New() }
func (*node) Type() string    { return Type }

func (*node) Def() types.ComponentForm {
	return types.ComponentForm{
		Label:    "Stream aggregator",
		Category: sqlnode.Category,
		Desc: "Aggregates rows in windows with SQL, such as SELECT id, avg(t) AS t FROM stream GROUP BY id, TumblingWindow('1m'). " +
			"stream_event has the results, Success the input that was taken, and Failure the input that was rejected.",
		RelationTypes: &[]string{types.Success, StreamEvent, types.Failure},
	}
}

func (n *node) Init(ruleConfig types.Config, configuration types.Configuration) error {
	return n.Base.Init(n, &n.Config, ruleConfig, configuration)
}

func (n *node) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	if _, done := n.Take(ctx, &msg, nil); !done {
		ctx.TellSuccess(msg)
	}
}
