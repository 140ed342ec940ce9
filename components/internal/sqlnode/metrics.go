package sqlnode

import (
	"time"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
)

// Metrics returns the node's figures.
func (n *node) Metrics() metrics.Node {
	figures := n.holder.metrics()
	figures.ID, figures.Type = n.host.id, n.Type()
	return figures
}

func (h *holder) metrics() metrics.Node {
	h.Lock()
	defer h.Unlock()
	if h.machine == nil {
		return h.ledger.total(engine.Stats{}).Node
	}
	figures := h.ledger.total(h.machine.pipeline.Stats()).Node
	figures.QueueDepth = h.outbox.rows
	if watermark, ok := h.machine.pipeline.Watermark(); ok {
		figures.WatermarkLag, figures.HasWatermark = time.Unix(0, h.clock.read().wall).Sub(watermark), true
	}
	if h.store.keeps() {
		figures.CheckpointAge, figures.Durable = time.Since(h.store.savedAt), true
	}
	return figures
}
