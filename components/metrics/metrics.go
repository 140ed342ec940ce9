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

	// InvalidValues counts values of the wrong type and divisions by zero, by the text of their expression.
	InvalidValues map[string]int64
	// MissingFields are those that the query reads, and that no row has had since it was loaded.
	MissingFields []engine.MissingField

	// Repeats counts the messages that came again, and were known and passed over. In does not count their rows.
	Repeats int64
	// DeliveriesFailed counts the messages that went to a backlog because a node failed them,
	// and DeliveriesRepeated the times that a message was sent again after that.
	DeliveriesFailed, DeliveriesRepeated int64
	// DeadLettered counts the messages that have become dead letters.
	DeadLettered int64
	// Abandoned counts the rows of messages that a stop or a flush gave up on.
	Abandoned int64
	// RefreshesFailed counts the failed refreshes of tables.
	RefreshesFailed int64
	// OrderTimeouts counts the times that a message stopped waiting for an earlier one.
	OrderTimeouts int64

	// Keys and StateBytes are the state held now. The bytes are an estimate.
	Keys       int
	StateBytes int64
	// StateLimit is what StateBytes may grow to now: maxStateBytes, or the node's part of the process's memory.
	StateLimit int64
	// StateReserved is what the keys of windows are expected to need beyond StateBytes. New keys must fit beside it.
	StateReserved int64
	// QueueDepth counts the rows that await delivery, with those in backlogs.
	QueueDepth int
	// BacklogRows and BacklogBytes are what waits for nodes that have failed, and BacklogAge is how long the oldest of it has.
	BacklogRows  int
	BacklogBytes int64
	BacklogAge   time.Duration
	// DeadLetters counts those that are kept now.
	DeadLetters int
	// Fault says what is wrong: a sink that is away, a full disk, or rejections that go on. It is nil for a healthy node.
	Fault error
	// WatermarkLag is how far the slowest stream's event time is behind the clock.
	// HasWatermark is false on arrival time, and until every stream has had a row.
	WatermarkLag time.Duration
	HasWatermark bool
	// CheckpointAge is the time since the last checkpoint, or since the state was opened if
	// it has none. It grows on an idle node, which writes nothing. Durable is false for state that is only in memory.
	CheckpointAge time.Duration
	Durable       bool
	// Cluster is nil unless the node runs in one. The other figures are then this member's share.
	Cluster *Cluster
}
