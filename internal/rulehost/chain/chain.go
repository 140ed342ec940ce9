// Package chain finds the nodes of a running rule chain.
package chain

import (
	"slices"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
)

// Node returns the instance that now runs under id in the chain, or nil.
func Node(chain types.ChainCtx, id string) types.Node {
	found, _ := chain.GetNodeById(types.RuleNodeId{Id: id, Type: types.NODE})
	node, ok := found.(*ruleengine.RuleNodeCtx)
	if !ok {
		return nil
	}
	node.RLock()
	defer node.RUnlock()
	return node.Node
}

// UpstreamFirst returns the chain's nodes that are a T, each before those that it feeds, even by a topic.
func UpstreamFirst[T any](chain types.ChainCtx) (nodes []T) {
	for _, id := range sorted(chain) {
		if node, ok := Node(chain, id).(T); ok {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func sorted(chain types.ChainCtx) (order []string) {
	definition := chain.Definition()
	graph := definition.Metadata
	successors, visited := map[string][]string{}, map[string]bool{}
	for _, connection := range graph.Connections {
		successors[connection.FromId] = append(successors[connection.FromId], connection.ToId)
	}
	var visit func(id string)
	visit = func(id string) {
		if visited[id] {
			return
		}
		visited[id] = true
		for _, next := range slices.Concat(successors[id], subscribedTo(chain, definition, id)) {
			visit(next)
		}
		order = append(order, id)
	}
	for _, node := range graph.Nodes {
		visit(node.Id)
	}
	slices.Reverse(order)
	return order
}
