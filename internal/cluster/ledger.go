package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/internal/kafkaclient"
)

// amendment is a record that follows the definition in its topic. It has either Results or Edit.
type amendment struct {
	// Results is a topic that transactions may write to from now on.
	Results string `json:"results,omitempty"`
	// Edit is the identity of the query that KeyGroup's state now has.
	Edit     []byte `json:"edit,omitempty"`
	KeyGroup int32  `json:"keyGroup,omitempty"`
}

// amendments are all those up to some offset. They never change.
type amendments struct {
	next    int64
	results map[string]bool
	edits   map[int32][]byte
}

// ledger reads and writes a cluster's amendments. It is safe for concurrent use.
type ledger struct {
	config *Config
	admin  *client

	mu    sync.Mutex
	known amendments
}

// read returns all that have been written so far.
func (l *ledger) read(ctx context.Context) (amendments, error) {
	topic := l.config.definitionTopic()
	end, err := l.admin.offsetOf(ctx, logEnd, topic, 0)
	l.mu.Lock()
	former := l.known
	l.mu.Unlock()
	from := max(former.next, 1)
	if err != nil || end <= from {
		return former, err
	}
	known := amendments{next: end, results: map[string]bool{}, edits: map[int32][]byte{}}
	maps.Copy(known.results, former.results)
	maps.Copy(known.edits, former.edits)
	err = l.config.readRange(ctx, topic, 0, from, end, func(r *kgo.Record) {
		var a amendment
		switch {
		case json.Unmarshal(r.Value, &a) != nil: // a transaction's marker
		case a.Results != "":
			known.results[a.Results] = true
		case a.Edit != nil:
			known.edits[a.KeyGroup] = a.Edit
		}
	})
	if err != nil {
		return former, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known = known
	return known, nil
}

// amend writes an amendment, unless isThere finds it.
func (l *ledger) amend(ctx context.Context, a amendment, isThere func(amendments) bool) error {
	known, err := l.read(ctx)
	if err != nil || isThere(known) {
		return err
	}
	writer, err := l.config.newClient()
	if err != nil {
		return err
	}
	defer writer.close()
	defer context.AfterFunc(ctx, writer.close)()
	value, _ := json.Marshal(a) // which cannot fail for these types
	if err := writer.ProduceSync(ctx, &kgo.Record{Topic: l.config.definitionTopic(), Value: value}).FirstErr(); err != nil {
		return fmt.Errorf("writing to topic %s: %w", l.config.definitionTopic(), err)
	}
	return nil
}

// writtenPartitions returns all those that a key group's transaction can have.
func (s *session) writtenPartitions(ctx context.Context) (map[string][]int32, error) {
	known, err := s.ledger.read(ctx)
	if err != nil {
		return nil, err
	}
	topics := append(slices.Collect(maps.Keys(known.results)), s.config.stateTopic())
	if _, hasExchange := s.defined.TopicIDs[s.config.exchangeTopic()]; hasExchange {
		topics = append(topics, s.config.exchangeTopic())
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	response, err := kafkaclient.Describe(ctx, s.admin.Client, topics)
	if err != nil {
		return nil, err
	}
	partitions := map[string][]int32{}
	for _, topic := range response.Topics {
		switch err := kerr.ErrorForCode(topic.ErrorCode); {
		case topic.Topic == nil:
		case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.TopicAuthorizationFailed): // it may have had results long ago
		case err != nil:
			return nil, fmt.Errorf("topic %s: %w", *topic.Topic, err)
		default:
			for _, p := range topic.Partitions {
				partitions[*topic.Topic] = append(partitions[*topic.Topic], p.Partition)
			}
		}
	}
	return partitions, nil
}
