package streamkafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka's numbers for the end of a partition, and for the isolation that hides open transactions.
const endOfLog, readCommitted = -1, 1

type positions = map[string]map[int32]kgo.Offset

// pinEnds commits the present end of each partition that has no position. Otherwise a
// restart before its first record would start at a later end, and skip what came between.
func (m *member) pinEnds(ctx context.Context, assigned positions) (positions, error) {
	ends, err := m.listEnds(ctx, assigned)
	if err == nil && len(ends) > 0 {
		m.client.CommitOffsetsSync(ctx, ends, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
			if err = failure; err != nil {
				return
			}
			for _, topic := range response.Topics {
				for _, partition := range topic.Partitions {
					err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
				}
			}
		})
	}
	if err != nil {
		return nil, fmt.Errorf("starting at the latest offsets: %w", err)
	}
	for topic, partitions := range ends {
		for partition, end := range partitions {
			assigned[topic][partition] = kgo.NewOffset().At(end.Offset)
		}
	}
	return assigned, nil
}

func (m *member) listEnds(ctx context.Context, assigned positions) (map[string]map[int32]kgo.EpochOffset, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = readCommitted
	for topic, partitions := range assigned {
		asked := kmsg.ListOffsetsRequestTopic{Topic: topic}
		for partition, position := range partitions {
			if position.EpochOffset().Offset < 0 {
				one := kmsg.NewListOffsetsRequestTopicPartition()
				one.Partition, one.Timestamp = partition, endOfLog
				asked.Partitions = append(asked.Partitions, one)
			}
		}
		if len(asked.Partitions) > 0 {
			request.Topics = append(request.Topics, asked)
		}
	}
	if len(request.Topics) == 0 {
		return nil, nil
	}
	response, err := request.RequestWith(ctx, m.client)
	if err != nil {
		return nil, err
	}
	ends := map[string]map[int32]kgo.EpochOffset{}
	for _, topic := range response.Topics {
		ends[topic.Topic] = map[int32]kgo.EpochOffset{}
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return nil, err
			}
			ends[topic.Topic][partition.Partition] = kgo.EpochOffset{Epoch: -1, Offset: partition.Offset}
		}
	}
	return ends, nil
}
