package streamkafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// commitSettled saves the position, and commits the offsets that no crash can take from a node. It needs the lock.
// Its error is the disk's. A commit that fails shows in the health, and is made at the next call.
func (m *member) commitSettled(ctx context.Context, wait time.Duration) error {
	hour := time.Now().Truncate(time.Hour).Unix()
	for _, at := range m.held {
		if at != nil {
			at.HeldAt = hour
		}
	}
	if err := m.save(); err != nil {
		return err
	}
	settled, _, err := m.position.Settled()
	if err != nil {
		return err
	}
	due := map[partition]point{}
	for id, at := range m.held {
		if at == nil {
			continue
		}
		if next := settled.nextIn(id, at.Lane); next.Offset > at.Offered.Offset {
			at.Offered = next
		}
		if at.Offered.Offset != at.Committed && at.Offered.Offset != none {
			due[id] = at.Offered
		}
	}
	if len(due) == 0 {
		m.health.noteCommit(nil)
		return nil
	}
	if err := m.save(); err != nil { // or after a crash the commit would pass for another member's
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	if err := m.commit(ctx, due); err != nil {
		m.health.noteCommit(fmt.Errorf("the position is not committed yet: %w", err))
		return nil
	}
	m.health.noteCommit(nil)
	for id, offered := range due {
		m.held[id].Committed = offered.Offset
	}
	return nil
}

// save needs the lock.
func (m *member) save() error {
	if !m.unannounced {
		return m.position.Save(m.at)
	}
	err := m.position.Announce(m.at)
	m.unannounced = err != nil
	return err
}

// handOver gives up partitions, once the nodes have saved what they took from them. It needs the lock.
func (m *member) handOver(ctx context.Context, ids []partition, wait time.Duration) (err error) {
	if slices.ContainsFunc(ids, func(id partition) bool { return m.held[id] != nil }) {
		err = m.position.Checkpoint()
		err = errors.Join(err, m.commitSettled(ctx, wait), m.save())
	}
	for _, id := range ids {
		delete(m.held, id)
	}
	return err
}

func (m *member) commit(ctx context.Context, points map[partition]point) (err error) {
	offsets := map[string]map[int32]kgo.EpochOffset{}
	for id, p := range points {
		if offsets[id.topic] == nil {
			offsets[id.topic] = map[int32]kgo.EpochOffset{}
		}
		offsets[id.topic][id.index] = kgo.EpochOffset{Epoch: p.Epoch, Offset: p.Offset}
	}
	m.client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
		if failure != nil {
			err = failure
			return
		}
		for _, topic := range response.Topics {
			for _, answer := range topic.Partitions {
				err = cmp.Or(err, kerr.ErrorForCode(answer.ErrorCode))
			}
		}
	})
	return err
}
