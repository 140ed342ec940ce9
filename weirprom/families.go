package weirprom

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weirsql/weir/components/metrics"
)

type (
	node      = metrics.Node
	stage     = metrics.Stage
	source    = metrics.Source
	sink      = metrics.Sink
	publisher = metrics.Publisher
)

// sample takes one series of a node, with the values of any labels beyond chain and node.
type sample func(value float64, labels ...string)

// family is one metric, and the way to read its series from a node.
type family[Figures any] struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	read func(*Figures, sample)
}

var families = []family[node]{
	gauge("node_info", "Always 1. The label is the node's type.", func(n *node, s sample) { s(1, n.Type) }, "type"),
	gauge("node_up", "0 while a sink is away, the state cannot be kept, or rejections go on.", func(n *node, s sample) { s(oneIf(n.Fault == nil)) }),

	counter("rows_in_total", "Rows that came in: used, filtered or rejected.", func(n *node, s sample) { s(float64(n.In)) }),
	counter("rows_used_total", "Rows that the query used.", func(n *node, s sample) { s(float64(n.Used)) }),
	counter("rows_filtered_total", "Rows that the query filtered out.", func(n *node, s sample) { s(float64(n.Filtered)) }),
	counter("rows_rejected_total", "Rows that were rejected, by reason.", func(n *node, s sample) { each(n.Rejected, s) }, "reason"),
	counter("rows_out_total", "Result rows.", func(n *node, s sample) { s(float64(n.Out)) }),
	counter("results_rejected_total", "Results that could not be computed.", func(n *node, s sample) { s(float64(n.RejectedResults)) }),
	counter("rows_evicted_total", "Rows that joins dropped at a limit.", func(n *node, s sample) { s(float64(n.Evicted)) }),
	counter("guards_total", "Partitions and partial matches that a guard ended.", func(n *node, s sample) { each(n.Guards, s) }, "guard"),
	counter("invalid_values_total", "Values of the wrong type and divisions by zero, by expression.", func(n *node, s sample) { each(n.InvalidValues, s) }, "expression"),

	counter("deliveries_failed_total", "Messages that went to a backlog because a node failed them.", func(n *node, s sample) { s(float64(n.DeliveriesFailed)) }),
	counter("deliveries_repeated_total", "Times that a message was sent again.", func(n *node, s sample) { s(float64(n.DeliveriesRepeated)) }),
	counter("dead_letters_total", "Messages that became dead letters.", func(n *node, s sample) { s(float64(n.DeadLettered)) }),
	counter("repeats_total", "Messages that came again, and were passed over.", func(n *node, s sample) { s(float64(n.Repeats)) }),
	counter("rows_abandoned_total", "Rows that a stop or a flush gave up on.", func(n *node, s sample) { s(float64(n.Abandoned)) }),
	counter("table_refreshes_failed_total", "Failed refreshes of tables.", func(n *node, s sample) { s(float64(n.RefreshesFailed)) }),
	counter("order_timeouts_total", "Earlier messages that the node stopped waiting for.", func(n *node, s sample) { s(float64(n.OrderTimeouts)) }),

	gauge("missing_field_rows", "Rows that lacked a field which the query reads and no row has had.", func(n *node, s sample) {
		for _, field := range n.MissingFields {
			s(float64(field.Rows), field.Stream, field.Field, field.Nearest)
		}
	}, "stream", "field", "nearest"),
	gauge("keys", "Keys in the node's state.", func(n *node, s sample) { s(float64(n.Keys)) }),
	gauge("state_bytes", "Estimated size of the node's state.", func(n *node, s sample) { s(float64(n.StateBytes)) }),
	gauge("state_reserved_bytes", "What the keys of windows are expected to need beyond their state.", func(n *node, s sample) { s(float64(n.StateReserved)) }),
	gauge("state_limit_bytes", "What the node's state may grow to now.", func(n *node, s sample) {
		if n.StateLimit > 0 {
			s(float64(n.StateLimit))
		}
	}),
	gauge("queue_rows", "Rows that await delivery, with those in backlogs.", func(n *node, s sample) { s(float64(n.QueueDepth)) }),
	gauge("backlog_rows", "Rows that wait for a node which has failed, or for a batch to fill.", func(n *node, s sample) { s(float64(n.BacklogRows)) }),
	gauge("backlog_bytes", "The size of the backlogs.", func(n *node, s sample) { s(float64(n.BacklogBytes)) }),
	gauge("backlog_age_seconds", "How long the oldest message in a backlog has waited.", func(n *node, s sample) { s(n.BacklogAge.Seconds()) }),
	gauge("dead_letters", "Dead letters that are kept now.", func(n *node, s sample) { s(float64(n.DeadLetters)) }),
	gauge("watermark_lag_seconds", "How far the slowest stream's event time is behind the clock.", func(n *node, s sample) {
		if n.HasWatermark {
			s(n.WatermarkLag.Seconds())
		}
	}),
	counter("cluster_exchanged_rows_total", "Rows that this member has sent from one key group to another.", func(n *node, s sample) {
		if n.Cluster != nil {
			s(float64(n.Cluster.Exchanged))
		}
	}),
	gauge("cluster_key_group_info", "Who holds each key group of the cluster: 1 for this member, and 0 for another.", func(n *node, s sample) {
		for _, group := range keyGroupsOf(n) {
			s(oneIf(group.IsOwn), strconv.Itoa(group.Number), group.Member)
		}
	}, "key_group", "member"),
	gauge("cluster_lag_records", "Records of a key group's partitions that are not committed yet.", func(n *node, s sample) {
		for _, group := range keyGroupsOf(n) {
			s(float64(group.Lag), strconv.Itoa(group.Number))
		}
	}, "key_group"),
	gauge("cluster_restored_ratio", "How much of the state of this member's key group has been restored. At 1 it runs.", func(n *node, s sample) {
		for _, group := range keyGroupsOf(n) {
			if group.IsOwn {
				s(group.Restored, strconv.Itoa(group.Number))
			}
		}
	}, "key_group"),
	gauge("checkpoint_age_seconds", "Time since the last checkpoint. It grows on an idle node.", func(n *node, s sample) {
		if n.Durable {
			s(n.CheckpointAge.Seconds())
		}
	}),
}

var stageFamilies = []family[stage]{
	counter("decode_in_total", "What came to a stage of decoding.", func(g *stage, s sample) { s(float64(g.In)) }, "stage"),
	counter("decode_out_total", "What went on from a stage of decoding.", func(g *stage, s sample) { s(float64(g.Out)) }, "stage"),
	counter("decode_rejected_total", "What a stage of decoding rejected, by reason.", func(g *stage, s sample) { each(g.Rejected, s) }, "stage", "reason"),
	counter("decode_superseded_total", "What the rate limit dropped for something later.", func(g *stage, s sample) { s(float64(g.Superseded)) }, "stage"),
	gauge("decode_held", "What the rate limit keeps now.", func(g *stage, s sample) { s(float64(g.Held)) }, "stage"),
}

var sourceFamilies = []family[source]{
	gauge("source_info", "Always 1. The label is the endpoint's type.", func(e *source, s sample) { s(1, e.Type) }, "type"),
	gauge("source_up", "0 while a source is away, or its chain refuses its messages.", func(e *source, s sample) { s(oneIf(e.Fault == nil)) }),
	gauge("source_finished", "1 once a source has nothing more to give.", func(e *source, s sample) { s(oneIf(e.Finished)) }),
	gauge("source_queue_rows", "Published rows that a subscriber's chain has yet to take.", func(e *source, s sample) { s(float64(e.QueueDepth)) }),

	counter("source_messages_total", "Messages that a source read.", func(e *source, s sample) { s(float64(e.Messages)) }),
	counter("source_bytes_total", "The size of the messages that a source read.", func(e *source, s sample) { s(float64(e.Bytes)) }),
	counter("source_taken_total", "Messages that the chain is done with.", func(e *source, s sample) { s(float64(e.Taken)) }),
	counter("source_rejected_total", "Messages that a source sent down Failure, by reason.", func(e *source, s sample) { each(e.Rejected, s) }, "reason"),
	counter("source_unrouted_total", "Messages that no router wanted.", func(e *source, s sample) { s(float64(e.Unrouted)) }),
	counter("source_repeats_total", "Messages that a server sent again, and a source passed over.", func(e *source, s sample) { s(float64(e.Repeats)) }),
	counter("source_retries_total", "Times that a source sent a message again.", func(e *source, s sample) { s(float64(e.Retries)) }),
	counter("source_reconnects_total", "Attempts to connect after a fault.", func(e *source, s sample) { s(float64(e.Reconnects)) }),
}

var sinkFamilies = []family[sink]{
	gauge("sink_info", "Always 1. The label is the node's type.", func(k *sink, s sample) { s(1, k.Type) }, "type"),
	gauge("sink_up", "0 while a sink is in an outage.", func(k *sink, s sample) { s(oneIf(k.Fault == nil)) }),

	counter("sink_rows_written_total", "Rows that a sink has written.", func(k *sink, s sample) { s(float64(k.Written)) }),
	counter("sink_rows_refused_total", "Rows that a sink can never write.", func(k *sink, s sample) { s(float64(k.Refused)) }),
	counter("sink_rows_repeated_total", "Rows that came again, and that a sink passed over.", func(k *sink, s sample) { s(float64(k.Repeats)) }),
	counter("sink_writes_total", "Batches that a sink has written.", func(k *sink, s sample) { s(float64(k.Writes)) }),
	counter("sink_writes_failed_total", "Attempts to write that failed.", func(k *sink, s sample) { s(float64(k.FailedWrites)) }),
}

var publisherFamilies = []family[publisher]{
	counter("publish_rows_total", "Rows that went to at least one subscriber.", func(p *publisher, s sample) { s(float64(p.Published)) }),
	counter("publish_unheard_total", "Rows whose topic had no subscriber.", func(p *publisher, s sample) { s(float64(p.Unheard)) }),
	counter("publish_rejected_total", "Rows that were not published, by reason.", func(p *publisher, s sample) { each(p.Rejected, s) }, "reason"),
}

func keyGroupsOf(n *node) []metrics.KeyGroup {
	if n.Cluster == nil {
		return nil
	}
	return n.Cluster.KeyGroups
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func each[Label ~string](counts map[Label]int64, s sample) {
	for label, count := range counts {
		s(float64(count), string(label))
	}
}

func counter[Figures any](name, help string, read func(*Figures, sample), labels ...string) family[Figures] {
	return family[Figures]{describe(name, help, labels), prometheus.CounterValue, read}
}

func gauge[Figures any](name, help string, read func(*Figures, sample), labels ...string) family[Figures] {
	return family[Figures]{describe(name, help, labels), prometheus.GaugeValue, read}
}

func describe(name, help string, labels []string) *prometheus.Desc {
	return prometheus.NewDesc("weir_"+name, help, append([]string{"chain", "node"}, labels...), nil)
}
