// Package metrics describes what a SQL node has done. [github.com/weirsql/weir.Metrics] reads it from a rule engine.
package metrics

import (
	"time"

	"github.com/weirsql/weir/engine"
)

// Node is one node's figures at one moment. The counts start at zero with the
// process, and go on through every reload that keeps the node's id.
type Node struct {
	// ID and Type are the node's in its chain.
	ID, Type string

	// In counts rows, and is always Used plus Filtered plus the sum of Rejected.
	In, Used, Filtered int64
	Rejected           map[engine.Reason]int64
	// Out counts result rows, and RejectedResults those that could not be computed.
	Out, RejectedResults int64
	// Evicted counts the rows that joins dropped at a limit.
	Evicted int64
	// Guards counts how often each guard has cut something short.
	Guards map[engine.Guard]int64

	// DeliveriesFailed counts the result messages whose branch ended by Failure,
	// and DeliveriesRepeated the times that a message was sent again.
	DeliveriesFailed, DeliveriesRepeated int64
	// Abandoned counts the rows of messages whose branch a stop or a flush gave up waiting for.
	Abandoned int64
	// RefreshesFailed counts the failed refreshes of tables.
	RefreshesFailed int64
	// OrderTimeouts counts the times that a message stopped waiting for an earlier one.
	OrderTimeouts int64

	// Keys and StateBytes are the state held now. The bytes are an estimate.
	Keys       int
	StateBytes int64
	// QueueDepth counts the rows that await delivery.
	QueueDepth int
	// WatermarkLag is how far the slowest stream's event time is behind the clock.
	// HasWatermark is false on arrival time, and until every stream has had a row.
	WatermarkLag time.Duration
	HasWatermark bool
	// CheckpointAge is the time since the last checkpoint, or since the state was opened if
	// it has none. It grows on an idle node, which writes nothing. Durable is false without a stateDir.
	CheckpointAge time.Duration
	Durable       bool
}
