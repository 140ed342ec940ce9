package sqlnode

import (
	"context"
	"sync"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/rulehost"
)

// host is a node's place in RuleGo.
type host struct {
	config       types.Config
	chain        *ruleengine.RuleChainCtx // nil for a node that runs outside any chain
	roster       *roster                  // nil for one that is in no rule engine
	id, nodeType string
	sawPool      sync.Once
}

func newHost(nodeType string, config types.Config, configuration types.Configuration) *host {
	place := rulehost.NewPlace(nodeType, config, configuration)
	h := &host{config: config, chain: place.Chain, id: place.ID, nodeType: nodeType}
	if h.chain != nil {
		h.roster = enlist(h.chain)
		watchHops(h.chain.GetAspects())
	}
	return h
}

// chainID is the one in the chain's text. The engine's own is not known until after the load.
func (h *host) chainID() string {
	if h.chain == nil {
		return ""
	}
	return h.chain.Definition().RuleChain.ID
}

// stopping reports whether the rule engine is known to be stopping. One that is in no pool cannot be asked.
func (h *host) stopping() bool {
	if h.roster == nil {
		return false
	}
	found, ok := h.chain.GetRuleEnginePool().Get(h.chain.GetNodeId().Id)
	return ok && found.IsShuttingDown() && found.RootRuleChainCtx() == types.ChainCtx(h.roster.running())
}

func (h *host) place() *rulehost.Place {
	return &rulehost.Place{Config: h.config, Chain: h.chain, ID: h.id, Type: h.nodeType}
}

func (h *host) warnf(format string, args ...any) { h.place().Warnf(format, args...) }

func (h *host) warn(text string) { h.warnf("%s", text) }

// tell reports each end of the delivery's branch by Failure, and then the branch's end.
func (h *host) tell(origin context.Context, d *delivery, failed func(error), ended func()) {
	if h.chain != nil {
		// RuleGo writes a new chain's id without a lock, and then pools it. A look at the pool puts that write before our reads.
		h.sawPool.Do(func() { h.chain.GetRuleEnginePool().Range(func(_, _ any) bool { return true }) })
	}
	h.place().Tell(origin, d.message(), d.relation(), d.cause, failed, ended)
}
