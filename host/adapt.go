package host

import "github.com/rulego/rulego/api/types"

// This file has what a program needs to run chains otherwise than as they are written, as package chaintest does.

// Copy returns the chain as it was loaded, before Fill or any other change.
func (c *Chain) Copy() *Chain {
	copied, _ := Parse(c.Path, c.source) // it has been parsed before
	return copied
}

// Definition returns the chain's own, so that a change to it is a change to what is inspected and started.
func (c *Chain) Definition() *types.RuleChain { return &c.definition }

// Configure changes RuleGo's configuration for all the chains. Call it before Start.
func (h *Host) Configure(change func(*types.Config)) { change(&h.config) }

// AddEndpoints starts the endpoints that a running chain's definition now has. They stop with the others.
func (h *Host) AddEndpoints(chain *Chain) error { return h.startEndpoints(chain.endpoints()) }
