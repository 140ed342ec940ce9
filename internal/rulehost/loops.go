package rulehost

import (
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/builtin/aspect"
	ruleengine "github.com/rulego/rulego/engine"
)

// nodePrefix starts the types of Weir's nodes.
const nodePrefix = "x/stream"

func init() {
	for i, builtin := range ruleengine.BuiltinsAspects {
		if _, ok := builtin.(*aspect.Validator); ok {
			ruleengine.BuiltinsAspects[i] = new(validator)
		}
	}
}

// validator is RuleGo's, but lets a chain with a node of Weir's have a retry loop.
type validator struct{ aspect.Validator }

func (*validator) New() types.Aspect { return new(validator) }

func (v *validator) OnChainBeforeInit(config types.Config, definition *types.RuleChain) error {
	isWeirs := func(node *types.RuleNode) bool { return node != nil && strings.HasPrefix(node.Type, nodePrefix) }
	if definition != nil && slices.ContainsFunc(definition.Metadata.Nodes, isWeirs) && !HasBusyLoop(definition.Metadata) {
		config.AllowCycle = true
	}
	return v.Validator.OnChainBeforeInit(config, definition)
}

// HasBusyLoop reports whether a chain's connections form a cycle that passes through no delay node.
func HasBusyLoop(chain types.RuleMetadata) bool {
	chain.Nodes = slices.DeleteFunc(slices.Clone(chain.Nodes), func(node *types.RuleNode) bool { return node == nil || node.Type == delayType })
	return aspect.CheckCycles(chain) != nil
}
