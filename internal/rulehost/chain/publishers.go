package chain

import (
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/bus"
)

// Publisher is an x/streamPublish node.
type Publisher interface {
	// Targets returns the nodes that its messages may now come to.
	Targets() []bus.Target
	PublisherMetrics() metrics.Publisher
}

// Publishers returns those of a running chain.
func Publishers(ruleEngine types.RuleEngine) []Publisher {
	if !ruleEngine.Initialized() {
		return nil
	}
	return UpstreamFirst[Publisher](ruleEngine.RootRuleChainCtx())
}

// subscribedTo returns the ids of the chain's own nodes that one of them publishes to.
func subscribedTo(chain types.ChainCtx, definition *types.RuleChain, id string) (ids []string) {
	publisher, ok := Node(chain, id).(Publisher)
	if !ok {
		return nil
	}
	nodes, first := definition.Metadata.Nodes, definition.Metadata.FirstNodeIndex
	for _, target := range publisher.Targets() {
		switch {
		case target.Chain != definition.RuleChain.ID:
		case target.Node != "":
			ids = append(ids, target.Node)
		case 0 <= first && first < len(nodes):
			ids = append(ids, nodes[first].Id)
		}
	}
	return ids
}
