package streamtokafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/internal/sink"
)

const (
	// A batch is sent in rounds, each of which ends at one of these. That bounds the memory of a large one.
	roundRecords, roundBytes = 1000, 1 << 20
	// mostTopics is how many a producer may have written to before it is replaced, since it forgets none.
	mostTopics = 1000
)

// writer sends a batch's records, and tells the faults of a row from an outage.
type writer struct {
	layout        layout
	access        func() ([]kgo.Opt, error)
	brokers       []string
	createsTopics bool
	// producer is nil until a broker has answered.
	producer *producer
}

func (w *writer) Write(ctx context.Context, batch *sink.Batch) error {
	err := w.write(ctx, batch)
	if err != nil {
		// Whatever the producer still holds would otherwise arrive after the next attempt's records.
		w.Close()
	}
	return err
}

func (w *writer) write(ctx context.Context, batch *sink.Batch) error {
	var round []*record
	size := 0
	for r := range w.layout.records(batch) {
		round = append(round, r)
		size += r.size()
		if len(round) < roundRecords && size < roundBytes {
			continue
		}
		if err := w.writeRound(ctx, round); err != nil {
			return err
		}
		round, size = round[:0], 0
	}
	return w.writeRound(ctx, round)
}

func (w *writer) writeRound(ctx context.Context, records []*record) error {
	usable, err := w.usable(ctx, records)
	if err != nil {
		return err
	}
	return w.send(ctx, usable)
}

// usable returns the records whose topics can be written to, and refuses the others.
func (w *writer) usable(ctx context.Context, records []*record) (usable []*record, _ error) {
	if len(records) == 0 {
		return nil, nil
	}
	if err := w.connect(ctx); err != nil {
		return nil, err
	}
	unusable, err := w.producer.lookUp(ctx, records, w.createsTopics)
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		cause := unusable[r.topic]
		switch {
		case cause == nil:
			usable = append(usable, r)
		case w.layout.hasFixedTopic():
			return nil, explain(r, cause)
		default:
			r.refuse(explain(r, cause))
		}
	}
	return usable, nil
}

func (w *writer) connect(ctx context.Context) error {
	if w.producer != nil && w.producer.topicCount() <= mostTopics {
		return nil
	}
	w.Close()
	access, err := w.access()
	if err != nil {
		return err
	}
	w.producer, err = newProducer(ctx, access, w.layout.maxMessageBytes)
	return err
}

// send writes records, and refuses the rows that are at fault. For one bad record, Kafka fails those around it in
// its partition, and all later ones there. So the failed records are sent again in halves, which keeps their order.
func (w *writer) send(ctx context.Context, records []*record) error {
	if len(records) == 0 {
		return nil
	}
	failures, err := w.producer.produce(ctx, records)
	if err != nil {
		return err
	}
	var suspects []*record
	for i, r := range records {
		switch cause := failures[i]; {
		case cause == nil:
		case isBadTopic(cause) && !w.layout.hasFixedTopic():
			r.refuse(explain(r, cause))
		case !isBadRecord(r, cause):
			return explain(r, cause)
		case len(records) == 1:
			suspects = w.layout.divide(r, explain(r, cause))
		default:
			suspects = append(suspects, r)
		}
	}
	for half := range slices.Chunk(suspects, max(1, (len(suspects)+1)/2)) {
		if err := w.send(ctx, half); err != nil {
			return err
		}
	}
	return nil
}

// isBadTopic reports whether the broker lets this client write nothing to a topic that exists.
func isBadTopic(cause error) bool {
	return errors.Is(cause, kerr.TopicAuthorizationFailed) || errors.Is(cause, kerr.InvalidTopicException)
}

// isBadRecord reports whether the failure is about the content of this record, or of one that was sent with it.
func isBadRecord(r *record, cause error) bool {
	return errors.Is(cause, kerr.MessageTooLarge) || errors.Is(cause, kerr.RecordListTooLarge) ||
		errors.Is(cause, kerr.InvalidRecord) && !needsKey(r, cause)
}

// needsKey reports the failure of a node with no key on a compacted topic, which no row can help.
func needsKey(r *record, cause error) bool {
	return r.key == nil && errors.Is(cause, kerr.InvalidRecord)
}

func explain(r *record, cause error) error {
	if needsKey(r, cause) {
		return fmt.Errorf("topic %s, which needs a key if it is compacted: %w", r.topic, cause)
	}
	return fmt.Errorf("topic %s: %w", r.topic, cause)
}

func (w *writer) Close() {
	if w.producer != nil {
		w.producer.close()
		w.producer = nil
	}
}
