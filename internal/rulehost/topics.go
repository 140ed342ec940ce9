package rulehost

import (
	"slices"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
)

// Lineage is what a message has come through. It goes with the message over a topic,
// so that a result which fails in another chain still goes to the backlog of its SQL node.
type Lineage struct {
	senders
	changes *changes
}

// senders is the part of a lineage that the messages of a batch have in common.
type senders struct {
	owner    *Binding
	upstream *stream.Job
	outlet   stream.Outlet
}

// LineageOf returns that of the message at a node, or nil if it has come through no SQL node.
func LineageOf(ctx types.RuleContext) *Lineage {
	h := hopOf(ctx)
	if h == nil || h.owner == nil && h.upstream == nil && h.changes == nil {
		return nil
	}
	return &Lineage{senders{h.owner, h.upstream, h.outlet}, h.changes}
}

// IsDurable reports whether the message's SQL node keeps it on disk until it has been delivered. It accepts nil.
func (l *Lineage) IsDurable() bool {
	return l != nil && l.owner != nil && l.owner.config.Storage.Path != ""
}

// lineageOf leaves out a node that has been stopped since.
func lineageOf(m *stream.Message) Lineage {
	l, _ := m.Lineage.(*Lineage)
	switch {
	case l == nil:
		return Lineage{}
	case l.owner != nil && l.owner.Job.Backlogs.IsClosed():
		return Lineage{changes: l.changes}
	}
	return *l
}

// IsDelivery reports whether a job has sent the message at a node by itself, so that no source waits for its end.
func IsDelivery(ctx types.RuleContext) bool {
	h := hopOf(ctx)
	return h != nil && h.attempt.waiter != nil
}

// Reach is the nodes that messages can come to: by connections, in called chains, and over topics.
type Reach struct {
	Nodes []order.Node
	// Missing says why a subscriber's nodes are not among them, if that is so.
	Missing error
}

// Reach returns that of the inlet's messages.
func (in Inlet) Reach() (r Reach) {
	r.add(in)
	return r
}

// ReachOf returns that of the messages which go to some nodes of a pool.
func ReachOf(pool types.RuleEnginePool, targets []bus.Target) (r Reach) {
	r.addTargets(pool, targets)
	return r
}

func (r *Reach) add(in Inlet) {
	for _, node := range order.Reachable(in.chain, in.node.GetNodeId().Id) {
		if slices.Contains(r.Nodes, node) {
			continue
		}
		r.Nodes = append(r.Nodes, node)
		if publisher, ok := node.(chain.Publisher); ok {
			r.addTargets(in.chain.GetRuleEnginePool(), publisher.Targets())
		}
	}
}

func (r *Reach) addTargets(pool types.RuleEnginePool, targets []bus.Target) {
	for _, target := range targets {
		if target.Chain == "" { // its router leads to no chain
			continue
		}
		in, err := FindInlet(pool, target.Chain+":"+target.Node)
		if err != nil {
			r.Missing = err
			continue
		}
		r.add(in)
	}
}

// Bindings returns the SQL nodes among them.
func (r Reach) Bindings() (bindings []*Binding) {
	for _, node := range r.Nodes {
		if bound, ok := node.(Bound); ok {
			bindings = append(bindings, bound.Binding())
		}
	}
	return bindings
}
