package source

import (
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/order"
)

// A source that runs a cluster gives the loop no message. It takes its records to the nodes itself.

// Load tells one state of the routers and of the process's chains from another.
type Load struct {
	count  uint64
	wiring *wiring
}

// Load returns the present one.
func (h *Host) Load() Load { return Load{order.Loads(), h.wiring.Load()} }

// ClusterNodes returns those that the routers lead to now.
func (h *Host) ClusterNodes(brokers []string) ([]*rulehost.ClusterNode, error) {
	w := h.wiring.Load()
	var inlets []rulehost.ClusterInlet
	for _, r := range w.routes {
		if !r.plain() || len(w.interceptors) > 0 {
			return nil, rulehost.ErrIndirectRoute
		}
		inlet, err := rulehost.FindInlet(r.pool(), r.to.ToString())
		if err != nil {
			return nil, err
		}
		inlets = append(inlets, rulehost.ClusterInlet{Topic: r.path, Inlet: inlet})
	}
	nodes, err := rulehost.ClusterNodes(inlets, brokers)
	for i := 0; i < len(inlets) && err == nil; i++ {
		err = inlets[i].Inlet.CheckReach(nodes)
	}
	return nodes, err
}

// MessageType returns that key of the endpoint.
func (h *Host) MessageType() string { return h.messageType }

// CountTaken adds messages that did not pass through the loop to the endpoint's figures.
func (h *Host) CountTaken(messages, bytes int) {
	h.takenMessages.Add(int64(messages))
	h.takenBytes.Add(int64(bytes))
}
