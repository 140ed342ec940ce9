// Package rulehost is what any of Weir's nodes needs of RuleGo: its registry, its
// log, and a way to send a message that has no input to ride on.
package rulehost

import (
	"context"
	"fmt"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/components/base"
	ruleengine "github.com/rulego/rulego/engine"
)

// Register adds a node to RuleGo's registry, in place of any other of its type.
func Register(node types.Node) {
	_ = rulego.Registry.Unregister(node.Type()) // an error means that there was none
	if err := rulego.Registry.Register(node); err != nil {
		panic(err)
	}
}

// Keeper is a node that holds input back. When a chain goes, its SQL nodes
// stop these first, since RuleGo might destroy them too late.
type Keeper interface {
	// StopKeeping sends on what is held back, and holds nothing back from then on.
	StopKeeping()
}

// Place is where a node runs.
type Place struct {
	Config   types.Config
	Chain    *ruleengine.RuleChainCtx // nil for a node that runs outside any chain
	ID, Type string
}

// NewPlace reads a node's place from what its Init is given.
func NewPlace(nodeType string, config types.Config, configuration types.Configuration) *Place {
	chain, _ := base.NodeUtils.GetChainCtx(configuration).(*ruleengine.RuleChainCtx)
	return &Place{Config: config, Chain: chain, ID: base.NodeUtils.GetSelfDefinition(configuration).Id, Type: nodeType}
}

// Warnf logs a line that names the node.
func (p *Place) Warnf(format string, args ...any) {
	if p.Config.Logger == nil {
		return
	}
	name := p.ID
	if p.Chain != nil {
		chain := p.Chain.Definition().RuleChain.ID // which a timer may read while RuleGo still sets the other
		if chain == "" {
			chain = p.Chain.GetNodeId().Id
		}
		name = chain + "/" + p.ID
	}
	p.Config.Logger.Warnf("%s %s: %s", p.Type, name, fmt.Sprintf(format, args...))
}

// Tell sends a message down a relation, or down Failure if it has a cause.
// It reports each end of the branch by Failure, and then the branch's end.
//
// The message has a context of its own. One sent through the rule engine would
// be refused during Stop, wait out a reload, and not find an engine that is in no pool.
func (p *Place) Tell(origin context.Context, msg types.RuleMsg, relation string, cause error, failed func(error), ended func()) {
	var self types.NodeCtx
	if p.Chain != nil {
		self, _ = p.Chain.GetNodeById(types.RuleNodeId{Id: p.ID, Type: types.NODE})
	}
	if self == nil {
		failed(fmt.Errorf("the node is in no chain, so nothing follows its %s relation", relation))
		ended()
		return
	}
	onEnd := func(_ types.RuleContext, _ types.RuleMsg, err error, relation string) {
		if err != nil && relation == types.Failure {
			failed(err)
		}
	}
	pool := &startingLine{pool: p.Config.Pool}
	defer pool.start()
	ctx := ruleengine.NewRuleContext(origin, p.Config, p.Chain, self, self, pool, onEnd, p.Chain.GetRuleEnginePool())
	ctx.GetNodeOutputCache().SetCacheableNodes(p.Chain.GetReferencedNodes())
	if p.Chain.IsDebugMode() {
		ctx.SetDebugMode(true)
	}
	ctx.SetOnAllNodeCompleted(ended)
	if cause != nil {
		ctx.TellFailure(msg, cause)
	} else {
		ctx.TellNext(msg, relation)
	}
}
