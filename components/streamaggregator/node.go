// Package streamaggregator registers x/streamAggregator, the RuleGo node that runs windows, patterns and live tables.
package streamaggregator

import (
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/sqlnode"
	"github.com/weirsql/weir/engine"
)

// Type is the node's type in a chain.
const Type = sqlnode.AggregatorType

// StreamEvent is the type of the node's result messages, and the relation that they take.
const StreamEvent = sqlnode.StreamEvent

func init() { sqlnode.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return sqlnode.New(role) }

var role = &sqlnode.Role{
	Type:          Type,
	Label:         "Stream aggregator",
	Desc:          "Aggregates rows in windows with SQL, such as SELECT id, avg(t) AS t FROM stream GROUP BY id, TumblingWindow('1m'), finds patterns with MATCH_RECOGNIZE, and keeps live tables with EMIT CHANGES.",
	Kinds:         []engine.Kind{engine.KindWindow, engine.KindPattern, engine.KindJoin, engine.KindLive, engine.KindSorted},
	WindowColumns: true,
}
