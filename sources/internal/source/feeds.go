package source

import (
	"slices"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/order"
	"github.com/weirsql/weir/internal/stream"
)

// feeds are the SQL nodes that a source's messages can come to, as they were at one count of loads. They never change.
type feeds struct {
	loads    uint64
	wiring   *wiring
	bindings []*rulehost.Binding
	// routes has those that lead to each node.
	routes map[*rulehost.Binding][]*route
	// complete is set if every router's chain was there.
	complete bool
}

// fed returns the SQL nodes that the source's messages can come to.
func (h *Host) fed() *feeds {
	loads, w, known := order.Loads(), h.wiring.Load(), h.feeds.Load()
	if known != nil && known.complete && known.loads == loads && known.wiring == w {
		return known
	}
	now := &feeds{loads: loads, wiring: w, routes: map[*rulehost.Binding][]*route{}, complete: true}
	for _, r := range w.routes {
		if !r.toChain || r.varies {
			continue
		}
		inlet, err := rulehost.FindInlet(r.pool(), r.to.ToString())
		var reach rulehost.Reach
		if err == nil {
			reach = inlet.Reach()
			err = reach.Missing
		}
		if rulehost.IsReloading(err) && known != nil && known.bindings != nil {
			return known // a reload keeps the nodes' jobs
		}
		if err != nil {
			now.complete = false
		}
		for _, b := range reach.Bindings() {
			if now.routes[b] == nil {
				now.bindings = append(now.bindings, b)
			}
			now.routes[b] = append(now.routes[b], r)
		}
	}
	h.feeds.Store(now)
	return now
}

func (f *feeds) sameAs(other *feeds) bool {
	return f == other || other != nil && f.wiring == other.wiring && slices.Equal(f.bindings, other.bindings)
}

func (f *feeds) has(job *stream.Job) bool {
	return slices.ContainsFunc(f.bindings, func(b *rulehost.Binding) bool { return b.Job == job })
}

// Jobs returns how far each SQL node with state that the source feeds has come, by the node's name.
func (h *Host) Jobs() map[string]stream.Progress {
	jobs := map[string]stream.Progress{}
	for _, b := range h.fed().bindings {
		if progress := b.Job.Progress(); progress.Stateful {
			jobs[b.Name()] = progress
		}
	}
	return jobs
}

// Syncs reports whether a node that the source feeds is to outlast a power cut, so that the source's own state must too.
func (h *Host) Syncs() bool {
	return slices.ContainsFunc(h.fed().bindings, (*rulehost.Binding).Syncs)
}
