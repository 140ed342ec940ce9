// Package streamjoin registers x/streamJoin, the RuleGo node that joins streams.
package streamjoin

import (
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/sqlnode"
	"github.com/weirsql/weir/engine"
)

// Type is the node's type in a chain.
const Type = sqlnode.JoinType

func init() { sqlnode.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return sqlnode.New(role) }

var role = &sqlnode.Role{
	Type:  Type,
	Label: "Stream join",
	Desc:  "Joins streams with SQL, such as SELECT c.id FROM cmd c LEFT JOIN ack a WITHIN 10 SECONDS ON c.id = a.id WHERE a.id IS NULL.",
	Kinds: []engine.Kind{engine.KindJoin, engine.KindLive},
}
