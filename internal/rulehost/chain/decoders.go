package chain

import (
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/metrics"
)

// Decoders returns the figures of a chain's x/streamDecode nodes, without linking that node.
func Decoders(ruleEngine types.RuleEngine) (decoders []metrics.Decoder) {
	if !ruleEngine.Initialized() {
		return nil
	}
	for _, node := range UpstreamFirst[interface{ DecoderMetrics() metrics.Decoder }](ruleEngine.RootRuleChainCtx()) {
		decoders = append(decoders, node.DecoderMetrics())
	}
	return decoders
}
