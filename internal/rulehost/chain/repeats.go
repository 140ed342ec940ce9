package chain

import (
	"slices"

	"github.com/rulego/rulego/api/types"
)

// harmlessTypes are the nodes that do nothing but pass a message on, perhaps changed.
var harmlessTypes = []string{
	"x/streamDecode", "comment", "end", "exprFilter", "exprTransform", "fieldFilter", "fork", "inclusive",
	"jsFilter", "jsSwitch", "jsTransform", "log", "metadataTransform", "msgTypeSwitch", "switch", "text/template",
}

// MayRepeatUpTo reports whether a message that has failed at a node can go through the chain again and again
// with no other effect. That is so if every node is harmless, apart from that one and those that only it leads to.
func MayRepeatUpTo(definition *types.RuleChain, failedID string) bool {
	graph := definition.Metadata
	spared := map[string]bool{failedID: true}
	isOnlyFedBySpared := func(id string) (is bool) {
		for _, connection := range graph.Connections {
			if connection.ToId == id && !spared[connection.FromId] {
				return false
			}
			is = is || connection.ToId == id
		}
		return is
	}
	for hasGrown := true; hasGrown; {
		hasGrown = false
		for _, node := range graph.Nodes {
			if !spared[node.Id] && isOnlyFedBySpared(node.Id) {
				spared[node.Id], hasGrown = true, true
			}
		}
	}
	return !slices.ContainsFunc(graph.Nodes, func(node *types.RuleNode) bool {
		return !spared[node.Id] && !slices.Contains(harmlessTypes, node.Type)
	})
}
