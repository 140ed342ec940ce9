package source

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"

	"github.com/weirsql/weir/internal/bundle"
	"github.com/weirsql/weir/internal/rulehost/chain"
)

var errReloading = errors.New("the chain is reloading")

// target is the node at which a message enters its chain.
type target struct {
	engine types.RuleEngine
	chain  *ruleengine.RuleChainCtx
	node   types.NodeCtx
	// named is the node's id, unless the router leaves it to the chain.
	named string
}

// find reads a to.path, which is a chain's id and perhaps a node's.
func find(pool types.RuleEnginePool, path string) (t target, err error) {
	chainID, nodeID, _ := strings.Cut(path, ":")
	var ok bool
	if t.engine, ok = pool.Get(chainID); !ok {
		return t, fmt.Errorf("there is no chain %q to send to", chainID)
	}
	if isReloading(t.engine) {
		return t, errReloading
	}
	if t.chain, ok = t.engine.RootRuleChainCtx().(*ruleengine.RuleChainCtx); !ok || isStopping(t.engine) {
		return t, fmt.Errorf("the chain %q has been stopped", chainID)
	}
	if t.named = nodeID; nodeID == "" {
		t.node, ok = t.chain.GetFirstNode()
	} else {
		t.node, ok = t.chain.GetNodeById(types.RuleNodeId{Id: nodeID, Type: types.NODE})
	}
	if !ok {
		return t, fmt.Errorf("%s leads to no node", path)
	}
	return t, nil
}

func isStopping(e types.RuleEngine) bool {
	state, ok := e.(interface{ IsShuttingDown() bool })
	return ok && state.IsShuttingDown()
}

// takerAt returns the node if it takes bundles, or nil.
func takerAt(ruleChain types.ChainCtx, node types.NodeCtx) bundle.Taker {
	taker, _ := chain.Node(ruleChain, node.GetNodeId().Id).(bundle.Taker)
	return taker
}

// endsInput reports whether a plain route leads to a node that passes no input on.
func endsInput(r *route) bool {
	t, err := find(r.pool(), r.to.ToString())
	if err != nil {
		return false
	}
	taker := takerAt(t.chain, t.node)
	return taker != nil && !taker.PassesInputOn()
}
