package streamtokafka

import (
	"bytes"
	"context"
	"slices"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
)

// Brokers implements [sink.Renderer].
func (w *writer) Brokers() []string { return w.brokers }

// Render implements [sink.Renderer]. Its own client only asks whether the topics exist.
func (w *writer) Render(ctx context.Context, batch *sink.Batch) ([]stream.Record, error) {
	usable, err := w.usable(ctx, slices.Collect(w.layout.records(batch)))
	if err != nil {
		w.Close()
		return nil, err
	}
	records := make([]stream.Record, len(usable))
	for i, r := range usable {
		records[i] = stream.Record{Topic: r.topic, Key: r.key, Value: bytes.Clone(r.value), Headers: r.headers, MaxBytes: w.layout.maxMessageBytes}
	}
	return records, nil
}
