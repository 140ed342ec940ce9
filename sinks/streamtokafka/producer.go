package streamtokafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir/internal/kafkaclient"
	"github.com/weirsql/weir/internal/sleep"
)

const (
	// metadataPause is the least time between two questions for a partition's leader. The client's own is 5 seconds.
	metadataPause = 250 * time.Millisecond
	// mostRetries is how often the client tries a record again before its failure is reported.
	// It goes on beyond that with a record that the broker may have, so as not to write it twice.
	mostRetries = 10
)

// producer is a client that sends one list of records at a time. After an error it must be closed.
// By franz-go's defaults it is idempotent, waits for all replicas in sync, and hashes keys as Java's client does.
type producer struct {
	client *kgo.Client
	end    context.CancelFunc
	// found has the topics that the cluster is known to have.
	found map[string]bool
}

// newProducer fails if no broker answers.
func newProducer(ctx context.Context, access []kgo.Opt, maxMessageBytes int) (*producer, error) {
	life, end := context.WithCancel(context.Background())
	client, err := kgo.NewClient(slices.Concat(access, []kgo.Opt{
		kgo.WithContext(life), kgo.WithHooks(placementHook{}), kgo.ManualFlushing(), kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(int32(maxMessageBytes)), kgo.MetadataMinAge(metadataPause), kgo.RecordRetries(mostRetries),
	})...)
	if err != nil {
		end()
		return nil, err
	}
	p := &producer{client: client, end: end, found: map[string]bool{}}
	if err := kafkaclient.Ping(ctx, client); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *producer) topicCount() int { return len(p.found) }

// lookUp returns the records' topics that are missing or forbidden, each with its cause.
// The client itself would take seconds to give up on such a topic, and then remember it for ever.
func (p *producer) lookUp(ctx context.Context, records []*record, creates bool) (unusable map[string]error, _ error) {
	unknown := map[string]bool{}
	for _, r := range records {
		if !p.found[r.topic] {
			unknown[r.topic] = true
		}
	}
	if len(unknown) == 0 {
		return nil, nil
	}
	metadata, err := p.describe(ctx, slices.Collect(maps.Keys(unknown)), creates)
	if err != nil {
		return nil, fmt.Errorf("asking for the topics: %w", err)
	}
	unusable = map[string]error{}
	for _, topic := range metadata.Topics {
		switch cause := kerr.ErrorForCode(topic.ErrorCode); {
		case topic.Topic == nil:
		case isBadTopic(cause) || errors.Is(cause, kerr.UnknownTopicOrPartition):
			unusable[*topic.Topic] = cause
		default: // the client waits for a topic that has no leader yet
			p.found[*topic.Topic] = true
		}
	}
	return unusable, nil
}

// describe asks about topics. A broker that is creating one answers at first that it has none.
func (p *producer) describe(ctx context.Context, topics []string, creates bool) (*kmsg.MetadataResponse, error) {
	if !creates {
		return kafkaclient.Describe(ctx, p.client, topics)
	}
	const mostPauses = 8
	isMissing := func(t kmsg.MetadataResponseTopic) bool { return t.ErrorCode == kerr.UnknownTopicOrPartition.Code }
	for pauses := 0; ; pauses++ {
		request := kafkaclient.MetadataRequest(topics)
		request.AllowAutoTopicCreation = true
		metadata, err := request.RequestWith(ctx, p.client)
		if err != nil || pauses == mostPauses || !slices.ContainsFunc(metadata.Topics, isMissing) {
			return metadata, err
		}
		if err := sleep.For(ctx, metadataPause); err != nil {
			return nil, err
		}
	}
}

// produce returns the failure of each record, which is nil for one that the broker has.
// When a record fails, so do all later ones in its partition.
func (p *producer) produce(ctx context.Context, records []*record) ([]error, error) {
	failures := make([]error, len(records))
	// Nothing is sent until each record is queued for its partition. One that was queued
	// after the failure of an earlier one would be written, and so overtake it.
	queued := make(chan struct{}, len(records))
	for i, r := range records {
		notify := sync.OnceFunc(func() { queued <- struct{}{} })
		// ctx is left out, since the client would answer its end with failures that do not say what it waited for.
		sent := &kgo.Record{Topic: r.topic, Key: r.key, Value: r.value}
		for pair := range slices.Chunk(r.headers, 2) {
			sent.Headers = append(sent.Headers, kgo.RecordHeader{Key: pair[0], Value: []byte(pair[1])})
		}
		p.client.Produce(context.WithValue(context.Background(), placementHook{}, notify), sent, func(_ *kgo.Record, err error) {
			failures[i] = err
			notify()
		})
	}
	for range records {
		select {
		case <-queued:
		case <-ctx.Done():
			return nil, fmt.Errorf("the cluster has not named a topic's partitions: %w", ctx.Err())
		}
	}
	if err := p.client.Flush(ctx); err != nil {
		return nil, fmt.Errorf("the broker has not acknowledged a record: %w", err)
	}
	return failures, nil
}

// placementHook calls the function that a record's context holds under it, once the record is queued for a partition.
type placementHook struct{}

func (h placementHook) OnProduceRecordPartitioned(r *kgo.Record, _ int32) {
	r.Context.Value(h).(func())()
}

// close drops the records that are still waiting.
func (p *producer) close() {
	p.end()
	p.client.Close()
}
