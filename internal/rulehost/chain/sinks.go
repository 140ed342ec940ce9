package chain

import (
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/metrics"
)

// Sinks returns the figures of a chain's sinks, without linking any.
func Sinks(ruleEngine types.RuleEngine) (sinks []metrics.Sink) {
	if !ruleEngine.Initialized() {
		return nil
	}
	for _, node := range UpstreamFirst[interface{ SinkMetrics() metrics.Sink }](ruleEngine.RootRuleChainCtx()) {
		sinks = append(sinks, node.SinkMetrics())
	}
	return sinks
}
