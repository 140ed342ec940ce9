// Package streamjoin registers x/streamJoin, the RuleGo node that joins streams.
package streamjoin

import (
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/sqlnode"
)

// Type is the node's type in a chain.
const Type = sqlnode.JoinType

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
		Label:    "Stream join",
		Category: sqlnode.Category,
		Desc: "Joins streams with SQL, such as SELECT c.id FROM cmd c LEFT JOIN ack a WITHIN 10 SECONDS ON c.id = a.id WHERE a.id IS NULL. " +
			"stream_event has the results, Success the input that was taken, and Failure the input that was rejected.",
		RelationTypes: &[]string{types.Success, sqlnode.StreamEvent, types.Failure},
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
