// Package streamtransform registers x/streamTransform, the RuleGo node that runs row queries.
package streamtransform

import (
	"strconv"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/sqlnode"
)

// Type is the node's type in a chain.
const Type = sqlnode.TransformType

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
		Label:    "Stream transform",
		Category: sqlnode.Category,
		Desc: "Filters and reshapes each row with SQL, such as SELECT id, t * 1.8 + 32 AS f FROM stream WHERE t > 20. " +
			"Success has the result, False the input that was filtered, and Failure the input that was rejected.",
		RelationTypes: &[]string{types.Success, types.False, types.Failure},
	}
}

func (n *node) Init(ruleConfig types.Config, configuration types.Configuration) error {
	return n.Base.Init(n, &n.Config, ruleConfig, configuration)
}

func (n *node) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	outcome, done := n.Take(ctx, &msg, annotate)
	if done {
		return
	}
	if outcome.Results == 0 {
		ctx.TellNext(msg, types.False)
		return
	}
	payload := outcome.Output
	if !outcome.IsArray && outcome.Results == 1 && !n.Query().Unnests() {
		payload = payload[1 : len(payload)-1]
	}
	msg.DataType, msg.Data = types.JSON, types.NewSharedDataFromBytesWithType(payload, types.JSON)
	ctx.TellSuccess(msg)
}

func annotate(metadata *types.Metadata, outcome sqlnode.Outcome) {
	metadata.PutValue("match", strconv.FormatBool(outcome.Results > 0))
	if outcome.IsArray {
		metadata.PutValue("originalCount", strconv.Itoa(outcome.Rows))
		metadata.PutValue("transformedCount", strconv.Itoa(outcome.Results))
		metadata.PutValue("failedCount", strconv.Itoa(outcome.Rows-outcome.Matched))
	}
}
