package sqlnode

import (
	"time"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/chain"
)

// FlushResults closes the open windows and joins, and waits for their delivery with the patience of a stop.
func (n *node) FlushResults() { n.deliverInAHurry(true) }

// DrainResults is FlushResults, except that a node which keeps its state only delivers what is due.
func (n *node) DrainResults() { n.deliverInAHurry(n.holder.setup.store.path == "") }

func (n *node) deliverInAHurry(flush bool) {
	inAHurry(n.peers(), func() {
		if refusal := n.holder.deliver(flush); refusal != nil && refusal != refusedStopped {
			n.host.warnf("a flush or a drain did not finish, and the node keeps what is left: %v", refusal.Err)
		}
	})
}

// Destroy hands the holder to the node's successor, or stops it if there is none.
func (n *node) Destroy() {
	if n.holder.holder == nil || n.destroyed.Swap(true) {
		return
	}
	if successor := sqlNode(n.host.chain, n.host.id); successor != n { // it has been reloaded by itself
		if n.isSucceededBy(successor) {
			_ = successor.holder.installNow() // which the end of the reload tries again, and reports
		} else {
			stop([]*node{n})
		}
		return
	}
	// When the whole chain goes, its nodes go in any order, so the first sees to them all.
	var leaving, successors []*node
	next := n.host.roster.loaded()
	for _, each := range n.peers() {
		each.destroyed.Store(true)
		if successor := sqlNode(next, each.host.id); each.isSucceededBy(successor) {
			successors = append(successors, successor)
		} else {
			leaving = append(leaving, each)
		}
	}
	if len(leaving) == 0 {
		for _, successor := range successors {
			successor.holder.pause(swapPause, time.Now())
		}
		return
	}
	// What leaves may flush into what stays, which must then be able to make room.
	for _, successor := range successors {
		_ = successor.holder.installNow()
	}
	awaitHandovers(successors)
	stop(leaving, n.keepers()...)
}

func awaitHandovers(nodes []*node) {
	deadline := time.Now().Add(handoverWait)
	for _, each := range nodes {
		each.holder.awaitHandover(deadline)
	}
}

func (n *node) isSucceededBy(other *node) bool {
	return other != nil && other.holder.holder == n.holder.holder
}

// peers returns the SQL nodes of the chain, upstream first.
func (n *node) peers() []*node {
	if n.host.chain == nil {
		return []*node{n}
	}
	return chain.UpstreamFirst[*node](n.host.chain)
}

func (n *node) keepers() []rulehost.Keeper {
	if n.host.chain == nil {
		return nil
	}
	return chain.UpstreamFirst[rulehost.Keeper](n.host.chain)
}

// stop lets the keepers flush into the nodes first.
func stop(nodes []*node, keepers ...rulehost.Keeper) {
	for _, each := range nodes {
		each.holder.park()
	}
	inAHurry(nodes, func() {
		for _, keeper := range keepers {
			keeper.StopKeeping()
		}
		for _, each := range nodes {
			each.holder.close()
		}
	})
}

// inAHurry hurries all the nodes at once, because one's branch may be waiting for room in another's queue.
func inAHurry(nodes []*node, work func()) {
	for _, each := range nodes {
		each.holder.hurry()
		defer each.holder.relax()
	}
	work()
}
