// Package streamtransform registers x/streamTransform, the RuleGo node that runs row and batch queries.
package streamtransform

import (
	"strconv"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/sqlnode"
	"github.com/weirsql/weir/engine"
)

// Type is the node's type in a chain.
const Type = sqlnode.TransformType

func init() { sqlnode.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return sqlnode.New(role) }

var role = &sqlnode.Role{
	Type:  Type,
	Label: "Stream transform",
	Desc: "Filters and reshapes each row with SQL, such as SELECT id, t * 1.8 + 32 AS f FROM stream WHERE t > 20. " +
		"Success has the result, False the input that was filtered, and Failure the input that was rejected.",
	Relations: []string{types.Success, types.False, types.Failure},
	Kinds:     []engine.Kind{engine.KindRow, engine.KindBatch},
	Annotate:  annotate,
	Answer:    answer,
}

func answer(ctx types.RuleContext, msg types.RuleMsg, outcome sqlnode.Outcome) {
	if outcome.Results == 0 {
		ctx.TellNext(msg, types.False)
		return
	}
	msg.DataType, msg.Data = types.JSON, types.NewSharedDataFromBytesWithType(outcome.Output, types.JSON)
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
