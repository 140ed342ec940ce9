package sqlnode

import "github.com/weirsql/weir/components/metrics"

// Metrics returns the node's figures.
func (n *node) Metrics() metrics.Node {
	m := metrics.Node{ID: n.host.id, Type: n.Type()}
	if s, ok := n.holder.execution.(*streaming); ok {
		stats := s.runner.Stats()
		m.In, m.Used, m.Filtered, m.Rejected = stats.In, stats.Used, stats.Filtered, stats.Rejected
		m.Out, m.RejectedResults, m.Evicted, m.Guards = stats.Out, stats.RejectedResults, stats.Evicted, stats.Guards
		m.Keys, m.StateBytes = stats.Keys, stats.StateBytes
	}
	return m
}
