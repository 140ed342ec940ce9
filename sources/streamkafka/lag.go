package streamkafka

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/sources/internal/source"
)

const (
	// endsLife is how long the ends of the partitions count as known while the member is behind.
	endsLife = time.Second
	// recordPatience is how long the member polls in vain for a partition's last records.
	// Those never come if they were compacted away, and none do while the partition has no leader.
	recordPatience = 5 * time.Second
)

// lag is how far the member has polled in each of its partitions, and where those end.
type lag struct {
	of map[partition]*partitionLag
	// joining is how much more polling the member allows for getting its partitions.
	joining time.Duration
	// polledAt is when the last poll ended, and askedAt when the cluster last told the ends.
	polledAt, askedAt time.Time
	wasBehind         bool
	// unsure is set if a partition may have records that no fetch has told of.
	unsure  bool
	waiting []source.Partition
}

type partitionLag struct {
	source.Partition
	next, end int64
	// inVain is the time spent polling since its last record.
	inVain time.Duration
}

func (p *partitionLag) waits() bool { return max(p.next, 0) < p.end && p.inVain < recordPatience }

// follow starts at the offset from which a partition is to be read.
func (l *lag) follow(id partition, next int64) {
	name := id.topic + "/" + strconv.Itoa(int(id.index))
	l.of[id] = &partitionLag{Partition: source.Partition{ID: source.PartitionID(name), Topic: id.topic, Path: id.topic}, next: next}
	l.unsure, l.wasBehind, l.joining = true, false, 0
}

// notePoll takes in a poll that began at some time and has just ended.
func (l *lag) notePoll(began time.Time, fetches kgo.Fetches) {
	l.unsure = l.unsure || began.Sub(l.polledAt) >= source.LongDelivery || fetches.NumRecords() >= source.MaxBatch
	l.polledAt = time.Now()
	took := l.polledAt.Sub(began)
	l.joining = max(l.joining-took, 0)
	for _, p := range l.of {
		if p.waits() {
			p.inVain += took
		}
	}
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		p := l.of[partition{fetched.Topic, fetched.Partition}]
		if p == nil || len(fetched.Records) == 0 {
			return
		}
		p.next, p.end, p.inVain = fetched.Records[len(fetched.Records)-1].Offset+1, fetched.LastStableOffset, 0
		l.unsure = l.unsure || p.waits()
	})
}

// askForEnds finds the partitions that have records waiting, since a poll tells only of those that it has records from.
// It is called with the member locked.
func (m *member) askForEnds(ctx context.Context) {
	l := &m.lag
	maps.DeleteFunc(l.of, func(id partition, _ *partitionLag) bool { return m.held[id] == nil })
	l.unsure = l.unsure && len(l.of) > 0
	if !l.unsure || l.wasBehind && time.Since(l.askedAt) < endsLife {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ends, err := m.listEnds(ctx, slices.Collect(maps.Keys(l.of)))
	l.askedAt, l.unsure = time.Now(), err != nil
	l.polledAt = l.askedAt
	for id, end := range ends {
		l.of[id].end = end.Offset
	}
}

func (m *member) Lag() source.Lag {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := &m.lag
	l.waiting = l.waiting[:0]
	var unsent []partition
	for _, r := range m.polled[m.batched:] {
		unsent = slices.Compact(append(unsent, partitionOf(r)))
	}
	for id, p := range l.of {
		if p.waits() || slices.Contains(unsent, id) {
			l.waiting = append(l.waiting, p.Partition)
		}
	}
	slices.SortFunc(l.waiting, func(a, b source.Partition) int { return cmp.Compare(a.ID, b.ID) })
	l.wasBehind = len(l.waiting) > 0 || l.unsure || l.joining > 0
	return source.Lag{Behind: l.wasBehind, Partitions: l.waiting[:min(len(l.waiting), source.MostPartitions)]}
}
