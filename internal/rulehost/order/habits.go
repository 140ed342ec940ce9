package order

import (
	"strings"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/components/common"
	"github.com/rulego/rulego/components/filter"
	"github.com/rulego/rulego/components/flow"
)

// habits are what a stock node does beyond answering once, by one relation.
type habits struct {
	calls                                            []target
	repeatsCalls, repeatsAnswers, takesManyRelations bool
}

// target is in the caller's chain if chain is empty, and is the first node if node is.
type target struct{ chain, node string }

func habitsOf(node types.Node) habits {
	switch n := node.(type) {
	case *flow.ChainNode:
		if n.Config.TargetId != "" {
			return habits{calls: []target{{chain: n.Config.TargetId}}}
		}
	case *common.RefNode:
		chain, id := split(n.Config.TargetId)
		return habits{calls: []target{{chain, id}}}
	case *common.ForNode:
		return loopOver(n.Config.Do)
	case *common.WhileNode:
		return loopOver(n.Config.Do)
	case *common.GroupActionNode:
		return groupOf(n.NodeIdList)
	case *filter.GroupFilterNode:
		return groupOf(n.NodeIdList)
	case *common.IteratorNode:
		return habits{repeatsAnswers: true, takesManyRelations: true}
	case *common.InclusiveNode, *filter.JsSwitchNode:
		return habits{takesManyRelations: true}
	}
	return habits{}
}

func loopOver(body string) habits {
	kind, id := split(body)
	if kind == "chain" {
		return habits{calls: []target{{chain: id}}, repeatsCalls: true}
	}
	return habits{calls: []target{{node: id}}, repeatsCalls: true}
}

func groupOf(ids []string) (h habits) {
	for _, id := range ids {
		h.calls = append(h.calls, target{node: id})
	}
	return h
}

// split reads "prefix:id" or "id".
func split(text string) (prefix, id string) {
	prefix, id, found := strings.Cut(text, ":")
	if !found {
		prefix, id = "", prefix
	}
	return strings.TrimSpace(prefix), strings.TrimSpace(id)
}
