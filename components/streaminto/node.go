// Package streaminto registers x/streamInto, the RuleGo node that writes rows to a Redis stream:
//
//	import _ "github.com/weirsql/weir/components/streaminto"
package streaminto

import (
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/redissink"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
)

// Type is the node's type in a chain.
const Type = "x/streamInto"

var kind = sink.Kind[config]{
	Type: Type, Label: "Stream into Redis", Description: "Writes each row as one entry of a Redis stream.",
	Relations: "Success has the entries' ids and count, and Failure the input that cannot be written.",
	Defaults:  config{Fields: typedFields}, SecretKeys: redissink.SecretKeys, Serials: true, Unshaped: true, Prepare: prepare,
	// The doublings let a large message through a slow link.
	Timeout: "5s", MostDoublings: 4,
}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }
