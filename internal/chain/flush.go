// Package chain acts on all of Weir's nodes in one rule chain.
package chain

import (
	"slices"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
)

// Flusher is a Weir node.
type Flusher interface {
	// FlushResults closes open windows, and returns once all that the node has to send is delivered.
	FlushResults()
}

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

// Flush flushes the chain's Weir nodes upstream first, so that each has the results of those before it.
func Flush(chain types.ChainCtx) {
	for _, id := range upstreamFirst(chain.Definition().Metadata) {
		if node, ok := Node(chain, id).(Flusher); ok {
			node.FlushResults()
		}
	}
}

func upstreamFirst(graph types.RuleMetadata) (order []string) {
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
		for _, next := range successors[id] {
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
