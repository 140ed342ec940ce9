// Package streamtransform registers x/streamTransform, the RuleGo node that runs row and batch queries.
package streamtransform

import (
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
	Desc:  "Filters and reshapes each row with SQL, such as SELECT id, t * 1.8 + 32 AS f FROM stream WHERE t > 20.",
	Kinds: []engine.Kind{engine.KindRow, engine.KindBatch},
}
