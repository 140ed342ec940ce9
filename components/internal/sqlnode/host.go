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
	id, nodeType string
}

func newHost(nodeType string, config types.Config, configuration types.Configuration) *host {
	chain, _ := base.NodeUtils.GetChainCtx(configuration).(*ruleengine.RuleChainCtx)
	return &host{config, chain, base.NodeUtils.GetSelfDefinition(configuration).Id, nodeType}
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
func (h *host) tell(origin context.Context, d delivery, failed func(error), ended func()) {
	var self types.NodeCtx
	if h.chain != nil {
		self, _ = h.chain.GetNodeById(types.RuleNodeId{Id: h.id, Type: types.NODE})
	}
	if self == nil {
		failed(fmt.Errorf("the node is in no chain, so nothing follows its %s relation", d.relation))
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
		ctx.TellFailure(d.msg, d.cause)
	} else {
		ctx.TellNext(d.msg, d.relation)
	}
}
