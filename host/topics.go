package host

import (
	"slices"

	rulechain "github.com/weirsql/weir/internal/rulehost/chain"
)

// subscriberType is the endpoint that reads what the chains themselves publish. It starts before the others, and stops after the chains.
const subscriberType = "endpoint/streamMemory"

func subscribes(part endpointPart) bool  { return part.subscribes }
func bringsInput(part endpointPart) bool { return !part.subscribes }

func only(parts []endpointPart, wanted func(endpointPart) bool) []endpointPart {
	return slices.DeleteFunc(slices.Clone(parts), func(part endpointPart) bool { return !wanted(part) })
}

// subscribersOf returns the ids of the chains that a running one publishes to.
func (h *Host) subscribersOf(chain *Chain) (ids []string) {
	if running, ok := h.pool.Get(chain.id()); ok {
		for _, publisher := range rulechain.Publishers(running) {
			for _, target := range publisher.Targets() {
				ids = append(ids, target.Chain)
			}
		}
	}
	return ids
}
