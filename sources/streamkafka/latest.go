package streamkafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka's numbers for the end of a partition, and for the isolation that hides open transactions.
const endOfLog, readCommitted = -1, 1

// pinEnds commits the present end of each partition, and returns those. Otherwise a
// restart before its first record would start at a later end, and skip what came between.
func (m *member) pinEnds(ctx context.Context, ids []partition) (map[partition]point, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ends, err := m.listEnds(ctx, ids)
	if err != nil {
		return nil, err
	}
	return ends, m.commit(ctx, ends)
}

func (m *member) listEnds(ctx context.Context, ids []partition) (map[partition]point, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = readCommitted
	for _, id := range ids {
		at := slices.IndexFunc(request.Topics, func(t kmsg.ListOffsetsRequestTopic) bool { return t.Topic == id.topic })
		if at < 0 {
			at = len(request.Topics)
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: id.topic})
		}
		one := kmsg.NewListOffsetsRequestTopicPartition()
		one.Partition, one.Timestamp = id.index, endOfLog
		request.Topics[at].Partitions = append(request.Topics[at].Partitions, one)
	}
	response, err := request.RequestWith(ctx, m.client)
	if err != nil {
		return nil, err
	}
	ends := map[partition]point{}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
				return nil, err
			}
			ends[partition{topic.Topic, answer.Partition}] = pointAt(answer.Offset)
		}
	}
	if len(ends) != len(ids) {
		return nil, errors.New("the cluster did not answer for each partition")
	}
	return ends, nil
}
