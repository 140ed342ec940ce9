package sqlnode

import (
	"context"
	"fmt"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/components/base"
	ruleengine "github.com/rulego/rulego/engine"
)

// host is a node's place in RuleGo.
type host struct {
	config       types.Config
	chain        *ruleengine.RuleChainCtx // nil for a node that runs outside any chain
	roster       *roster                  // nil for one that is in no rule engine
	id, nodeType string
}

func newHost(nodeType string, config types.Config, configuration types.Configuration) *host {
	chain, _ := base.NodeUtils.GetChainCtx(configuration).(*ruleengine.RuleChainCtx)
	h := &host{config: config, chain: chain, id: base.NodeUtils.GetSelfDefinition(configuration).Id, nodeType: nodeType}
	if chain != nil {
		h.roster = enlist(chain)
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

func (h *host) warnf(format string, args ...any) {
	if h.config.Logger == nil {
		return
	}
	place := h.id
	if h.chain != nil {
		place = h.chain.GetNodeId().Id + "/" + h.id
	}
	h.config.Logger.Warnf("%s %s: %s", h.nodeType, place, fmt.Sprintf(format, args...))
}

func (h *host) warn(text string) { h.warnf("%s", text) }

// tell sends a delivery down its relation, or down Failure if it has a
// cause. It reports each end of the branch by Failure, and then the branch's end.
//
// The message has a context of its own. One sent through the rule engine would
// be refused during Stop, wait out a reload, and not find an engine that is in no pool.
func (h *host) tell(origin context.Context, d *delivery, failed func(error), ended func()) {
	var self types.NodeCtx
	if h.chain != nil {
		self, _ = h.chain.GetNodeById(types.RuleNodeId{Id: h.id, Type: types.NODE})
	}
	if self == nil {
		failed(fmt.Errorf("the node is in no chain, so nothing follows its %s relation", d.relation()))
		ended()
		return
	}
	onEnd := func(_ types.RuleContext, _ types.RuleMsg, err error, relation string) {
		if err != nil && relation == types.Failure {
			failed(err)
		}
	}
	ctx := ruleengine.NewRuleContext(origin, h.config, h.chain, self, self, h.config.Pool, onEnd, h.chain.GetRuleEnginePool())
	ctx.GetNodeOutputCache().SetCacheableNodes(h.chain.GetReferencedNodes())
	if h.chain.IsDebugMode() {
		ctx.SetDebugMode(true)
	}
	ctx.SetOnAllNodeCompleted(ended)
	if d.cause != nil {
		ctx.TellFailure(d.message(), d.cause)
	} else {
		ctx.TellNext(d.message(), d.relation())
	}
}
