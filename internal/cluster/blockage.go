package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// longestTransaction is beyond the most that brokers allow by default. Other producers may keep theirs open so long.
const longestTransaction = 16 * time.Minute

// blockage is a transaction that is open, which no reader of what is committed can pass.
type blockage struct {
	topic     string
	partition int32
	offset    int64
}

// blockages has when each was first seen.
type blockages map[blockage]time.Time

// note takes the ends of some partitions, and returns a fault if a transaction has been open in one for longer than its topic's limit.
func (b *blockages) note(now time.Time, ends, stable offsets, limitOf func(topic string) time.Duration) (fault error) {
	former, unstable := *b, ends.beyond(stable)
	*b = blockages{}
	for _, topic := range slices.Sorted(maps.Keys(unstable)) {
		for _, partition := range slices.Sorted(maps.Keys(unstable[topic])) {
			found := blockage{topic, partition, stable[topic][partition]}
			since, isKnown := former[found]
			if !isKnown {
				since = now
			}
			(*b)[found] = since
			if limit := limitOf(topic); fault == nil && now.Sub(since) > limit {
				fault = fmt.Errorf("topic %s, partition %d: a transaction has been open at offset %d for over %s, and no reader can pass it; "+
					"kafka-transactions.sh find-hanging shows whether a broker has left it hanging", topic, partition, found.offset, limit)
			}
		}
	}
	return fault
}

// watchBlockages looks for a transaction that no key group will end, in any topic that the cluster reads or writes.
func (s *session) watchBlockages(ctx context.Context) {
	limitOf := func(topic string) time.Duration {
		if s.config.isOwn(topic) {
			return 3 * s.config.SessionTimeout // that of a dead member ends after one
		}
		return longestTransaction
	}
	var seen blockages
	for pause(ctx, min(s.config.SessionTimeout, patience)) {
		ends, stable := s.listBothEnds(ctx)
		s.setFault(&s.blockageFault, seen.note(time.Now(), ends, stable, limitOf))
	}
}

// listBothEnds returns none during an outage, which the surveys or the commits report.
func (s *session) listBothEnds(ctx context.Context) (ends, stable offsets) {
	partitions, err := s.writtenPartitions(ctx)
	if err == nil {
		maps.Copy(partitions, *s.partitions.Load())
		ends, err = s.admin.listOffsets(ctx, logEnd, partitions)
	}
	if err == nil {
		stable, err = s.admin.listOffsets(ctx, stableEnd, partitions)
	}
	if err != nil {
		return nil, nil
	}
	return ends, stable
}
