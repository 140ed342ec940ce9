package streamkafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The client calls these from its own goroutines. Only place can be called while a batch is under way.

type starts = map[string]map[int32]kgo.Offset

func partitionsOf(byTopic map[string][]int32) (all []partition) {
	for topic, indexes := range byTopic {
		for _, index := range indexes {
			all = append(all, partition{topic, index})
		}
	}
	return all
}

func (m *member) assigned(_ context.Context, _ *kgo.Client, added map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, id := range partitionsOf(added) {
		m.held[id] = nil
	}
	if len(m.held) == 0 {
		m.lag.joining = 0
	}
}

// place is given the group's offsets in the partitions that were assigned, and returns where to read from.
func (m *member) place(ctx context.Context, offsets starts) (starts, error) {
	metadata, err := m.catalog.describe(ctx, m.client)
	if err == nil {
		err = m.catalog.check()
	}
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, errors.New("the member is leaving")
	}
	m.at.follow(metadata)
	m.unannounced = true
	if err := m.resumeAll(ctx, offsets); err != nil {
		return nil, err
	}
	for topic, partitions := range offsets {
		for index := range partitions {
			id := partition{topic, index}
			at := m.at.find(id)
			partitions[index] = at.start()
			if _, isHeld := m.held[id]; isHeld { // it may have been revoked already
				m.held[id] = at
				m.lag.follow(id, at.Next.Offset)
			}
		}
	}
	return offsets, nil
}

func (m *member) resumeAll(ctx context.Context, offsets starts) error {
	var fromEnd []partition
	for name, partitions := range offsets {
		topic := m.at.topic(name)
		for index, offset := range partitions {
			given := offset.EpochOffset()
			committed, at := point{max(given.Offset, none), given.Epoch}, topic.Partitions[index]
			isNew := index >= topic.Old && (at == nil || at.Remade)
			switch {
			case at != nil && at.resume(committed, time.Now()):
			case committed.Offset == none && m.fromLatest && !isNew:
				fromEnd = append(fromEnd, partition{name, index})
			default:
				topic.Partitions[index] = newProgress(committed)
			}
		}
	}
	ends, err := m.pinEnds(ctx, fromEnd)
	if err != nil {
		return fmt.Errorf("starting at the latest offsets: %w", err)
	}
	for id, end := range ends {
		m.at.topic(id.topic).Partitions[id.index] = newProgress(end)
	}
	return nil
}

// revoked commits all that was taken from the partitions, since their next member would take the rest again.
func (m *member) revoked(ctx context.Context, _ *kgo.Client, removed map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.handOver(ctx, partitionsOf(removed), patience); err != nil {
		m.health.complain(err)
	}
}

func (m *member) lost(_ context.Context, _ *kgo.Client, removed map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, id := range partitionsOf(removed) {
		delete(m.held, id)
	}
}
