package streampublish

import (
	"slices"

	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/order"
)

// audience is what lies behind a node's subscribers, at one count of loads.
type audience struct {
	loads uint64
	// isDurable is set if a SQL node there keeps its state or its backlog on disk.
	isDurable bool
	// leadsBack is set if a subscriber's progress can depend on this node's.
	leadsBack bool
}

func (n *node) audience() *audience {
	loads := order.Loads()
	if known := n.known.Load(); known != nil && known.loads == loads {
		return known
	}
	a := &audience{loads: loads}
	reach := rulehost.ReachOf(n.pool(), n.Targets())
	a.isDurable = slices.ContainsFunc(reach.Bindings(), func(b *rulehost.Binding) bool {
		folder, _ := b.Folder()
		return folder != ""
	})
	a.leadsBack = n.isBehind(n, map[*node]bool{})
	if reach.Missing == nil {
		n.known.Store(a)
	} else { // a chain that is loading may be anything
		a.isDurable = true
		a.leadsBack = a.leadsBack || slices.ContainsFunc(n.Targets(), n.isInOwnChain)
	}
	return a
}

// isBehind reports whether one of the queues that a publisher fills may be waiting for n.
func (n *node) isBehind(publisher *node, seen map[*node]bool) bool {
	seen[publisher] = true
	reach := rulehost.ReachOf(n.pool(), bus.Neighbours(n.pool(), publisher.mayMatch))
	return slices.ContainsFunc(reach.Nodes, func(reached order.Node) bool {
		next, publishes := reached.(*node)
		return publishes && (next.tally == n.tally || !seen[next] && n.isBehind(next, seen))
	})
}

func (n *node) isInOwnChain(target bus.Target) bool {
	return n.place.Chain != nil && target.Chain == n.place.Chain.GetNodeId().Id
}
