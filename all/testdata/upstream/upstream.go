// Package upstream stands in for the StreamSQL nodes of rulego-components. Go
// initialises it before Weir's nodes, since its import path sorts before theirs.
package upstream

import (
	"errors"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
)

// Refusal is nil if the stand-ins were the first to take their types.
var Refusal = Register()

// Register adds the stand-ins to RuleGo's registry.
func Register() error {
	return errors.Join(
		ruleengine.Registry.Register(node("x/streamTransform")),
		ruleengine.Registry.Register(node("x/streamAggregator")),
	)
}

type node string

func (n node) New() types.Node                      { return n }
func (n node) Type() string                         { return string(n) }
func (node) OnMsg(types.RuleContext, types.RuleMsg) {}
func (node) Destroy()                               {}

func (node) Init(types.Config, types.Configuration) error {
	return errors.New("the upstream node was not replaced")
}
