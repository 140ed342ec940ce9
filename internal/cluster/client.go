package cluster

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
)

// client is Kafka's, with the requests that a member makes.
type client struct {
	*kgo.Client
	// close fails whatever is under way. It may be called again.
	close func()
}

func (c *Config) newClient(options ...kgo.Opt) (*client, error) {
	const metadataPause, longestBackoff = 100 * time.Millisecond, time.Second
	life, end := context.WithCancel(context.Background())
	backoff := func(failures int) time.Duration { return min(time.Duration(failures)*metadataPause/2, longestBackoff) }
	made, err := kgo.NewClient(slices.Concat(c.Access, []kgo.Opt{
		kgo.WithContext(life), kgo.MetadataMinAge(metadataPause), kgo.RetryBackoffFn(backoff),
	}, options)...)
	if err != nil {
		end()
		return nil, err
	}
	return &client{Client: made, close: sync.OnceFunc(func() {
		end()
		made.Close()
	})}, nil
}

// topicInfo is what the brokers know of a topic.
type topicInfo struct {
	// id is new each time that a topic of its name is made.
	id         string
	partitions int32
}

func (c *client) describe(ctx context.Context, topics ...string) (map[string]topicInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	response, err := kafkaclient.Describe(ctx, c.Client, topics)
	if err != nil {
		return nil, err
	}
	found := map[string]topicInfo{}
	for _, topic := range response.Topics {
		if topic.Topic == nil {
			continue
		}
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			return nil, fmt.Errorf("topic %s: %w", *topic.Topic, err)
		}
		found[*topic.Topic] = topicInfo{id: fmt.Sprintf("%x", topic.TopicID), partitions: int32(len(topic.Partitions))}
	}
	return found, nil
}

// ensureTopic makes one unless it exists. Each setting is a key and its value.
func (c *client) ensureTopic(ctx context.Context, name string, partitions int32, settings ...string) (topicInfo, error) {
	found, err := c.describe(ctx, name)
	if !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return found[name], err
	}
	const brokersDefault = -1
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: brokersDefault}
	for pair := range slices.Chunk(settings, 2) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: pair[0], Value: &pair[1]})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(ctx, c)
	if err == nil && len(response.Topics) > 0 {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return topicInfo{}, fmt.Errorf("creating topic %s: %w", name, err)
	}
	err = whileSettling(ctx, func() (err error) {
		found, err = c.describe(ctx, name)
		return err
	})
	return found[name], err
}

// whileSettling repeats a request for a moment if it fails as one does for a topic that has just been made.
func whileSettling(ctx context.Context, ask func() error) error {
	for began := time.Now(); ; {
		err := ask()
		if !kerr.IsRetriable(err) || time.Since(began) > patience || !pause(ctx, 50*time.Millisecond) {
			return err
		}
	}
}

// bound is an end of a partition.
type bound struct {
	timestamp int64
	isolation int8
}

// These are in the numbers of Kafka's ListOffsets. The stable end is before any transaction that is open.
var (
	logStart  = bound{timestamp: -2}
	logEnd    = bound{timestamp: -1}
	stableEnd = bound{timestamp: -1, isolation: 1}
)

type offsets map[string]map[int32]int64

func (o offsets) set(topic string, partition int32, offset int64) {
	if o[topic] == nil {
		o[topic] = map[int32]int64{}
	}
	o[topic][partition] = offset
}

func (o offsets) partitions() map[string][]int32 {
	partitions := map[string][]int32{}
	for topic, each := range o {
		partitions[topic] = slices.Collect(maps.Keys(each))
	}
	return partitions
}

// beyond returns those that are greater than the others' of their partitions.
func (o offsets) beyond(others offsets) offsets {
	greater := offsets{}
	for topic, each := range o {
		for partition, offset := range each {
			if offset > others[topic][partition] {
				greater.set(topic, partition, offset)
			}
		}
	}
	return greater
}

var errUnanswered = errors.New("the brokers did not answer all that they were asked")

func (c *client) listOffsets(ctx context.Context, which bound, partitions map[string][]int32) (offsets, error) {
	if len(partitions) == 0 {
		return offsets{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, unanswered := kmsg.NewPtrListOffsetsRequest(), 0
	request.IsolationLevel = which.isolation
	for topic, indexes := range partitions {
		asked := kmsg.ListOffsetsRequestTopic{Topic: topic}
		for _, index := range indexes {
			one := kmsg.NewListOffsetsRequestTopicPartition()
			one.Partition, one.Timestamp = index, which.timestamp
			asked.Partitions = append(asked.Partitions, one)
		}
		request.Topics = append(request.Topics, asked)
		unanswered += len(indexes)
	}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	found := offsets{}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
				return nil, fmt.Errorf("topic %s, partition %d: %w", topic.Topic, answer.Partition, err)
			}
			found.set(topic.Topic, answer.Partition, answer.Offset)
			unanswered--
		}
	}
	if unanswered > 0 {
		return nil, errUnanswered
	}
	return found, nil
}

func (c *client) offsetOf(ctx context.Context, which bound, topic string, partition int32) (offset int64, err error) {
	err = whileSettling(ctx, func() error {
		found, err := c.listOffsets(ctx, which, map[string][]int32{topic: {partition}})
		offset = found[topic][partition]
		return err
	})
	return offset, err
}

// groupOffsets returns those that a consumer group has committed in the partitions.
func (c *client) groupOffsets(ctx context.Context, group string, partitions map[string][]int32) (offsets, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = group
	for topic, indexes := range partitions {
		request.Topics = append(request.Topics, kmsg.OffsetFetchRequestTopic{Topic: topic, Partitions: indexes})
	}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	found := offsets{}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			if answer.ErrorCode == 0 && answer.Offset >= 0 {
				found.set(topic.Topic, answer.Partition, answer.Offset)
			}
		}
	}
	return found, kerr.ErrorForCode(response.ErrorCode)
}

// deleteRecords removes those before an offset.
func (c *client) deleteRecords(ctx context.Context, topic string, partition int32, before int64) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{{
		Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: partition, Offset: before}},
	}}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	for _, answer := range response.Topics {
		for _, p := range answer.Partitions {
			err = errors.Join(err, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return err
}

// partitionsOf lists all those of some topics.
func partitionsOf(found map[string]topicInfo, topics []string) map[string][]int32 {
	partitions := map[string][]int32{}
	for _, topic := range topics {
		for index := range found[topic].partitions {
			partitions[topic] = append(partitions[topic], index)
		}
	}
	return partitions
}
