package testserver

import (
	"crypto/rand"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// KafkaTopic is one that no other test uses. Each change returns once the broker acts on it.
type KafkaTopic struct {
	Name string

	tb     testing.TB
	broker *KafkaBroker
	admin  *kgo.Client
}

// NewTopic makes one. Each setting is a pair of a key, such as max.message.bytes, and its value.
func (k *KafkaBroker) NewTopic(tb testing.TB, partitions int32, settings ...string) *KafkaTopic {
	tb.Helper()
	topic := k.MissingTopic(tb)
	topic.Create(partitions, settings...)
	return topic
}

// MissingTopic returns one that does not exist until Create.
func (k *KafkaBroker) MissingTopic(tb testing.TB) *KafkaTopic {
	tb.Helper()
	return &KafkaTopic{Name: "t-" + rand.Text(), tb: tb, broker: k, admin: k.Client(tb)}
}

// Client returns one for the test's own use.
func (k *KafkaBroker) Client(tb testing.TB, options ...kgo.Opt) *kgo.Client {
	tb.Helper()
	const pause = 20 * time.Millisecond
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(k.Address), kgo.DisableClientMetrics(), kgo.MetadataMinAge(pause),
		kgo.RetryBackoffFn(func(int) time.Duration { return pause }), kgo.RequestRetries(int(time.Minute / pause)),
	}, options...)...)
	require.NoError(tb, err)
	tb.Cleanup(client.Close)
	return client
}

// Create takes settings as NewTopic does.
func (t *KafkaTopic) Create(partitions int32, settings ...string) {
	t.tb.Helper()
	topic := kmsg.CreateTopicsRequestTopic{Topic: t.Name, NumPartitions: partitions, ReplicationFactor: 1}
	for pair := range slices.Chunk(settings, 2) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: pair[0], Value: &pair[1]})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(t.tb.Context(), t.admin)
	require.NoError(t.tb, err)
	require.NoError(t.tb, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	t.await("its partitions", func() bool { return len(t.ends()) == int(partitions) })
}

// Delete removes the topic with its records.
func (t *KafkaTopic) Delete() {
	t.tb.Helper()
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: &t.Name}}
	response, err := request.RequestWith(t.tb.Context(), t.admin)
	require.NoError(t.tb, err)
	require.NoError(t.tb, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	t.await("its deletion", func() bool { return t.Describe().ErrorCode == kerr.UnknownTopicOrPartition.Code })
}

// Describe returns what the broker knows of the topic.
func (t *KafkaTopic) Describe() kmsg.MetadataResponseTopic {
	t.tb.Helper()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.Name}}
	response, err := request.RequestWith(t.tb.Context(), t.admin)
	require.NoError(t.tb, err)
	return response.Topics[0]
}

// ends returns the next offset in each partition that the broker serves.
func (t *KafkaTopic) ends() map[int32]int64 {
	t.tb.Helper()
	const latest = -1
	asked := kmsg.ListOffsetsRequestTopic{Topic: t.Name}
	for _, partition := range t.Describe().Partitions {
		one := kmsg.NewListOffsetsRequestTopicPartition()
		one.Partition, one.Timestamp = partition.Partition, latest
		asked.Partitions = append(asked.Partitions, one)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = append(request.Topics, asked)
	response, err := t.admin.SeedBrokers()[0].RetriableRequest(t.tb.Context(), request)
	require.NoError(t.tb, err)
	ends := map[int32]int64{}
	for _, topic := range response.(*kmsg.ListOffsetsResponse).Topics {
		for _, partition := range topic.Partitions {
			if partition.ErrorCode == 0 {
				ends[partition.Partition] = partition.Offset
			}
		}
	}
	return ends
}

// Count returns how many records the topic has been given, if none was in a transaction.
func (t *KafkaTopic) Count() (count int) {
	t.tb.Helper()
	var ends map[int32]int64
	t.await("its ends", func() bool {
		ends = t.ends()
		return len(ends) > 0 && len(ends) == len(t.Describe().Partitions)
	})
	for _, end := range ends {
		count += int(end)
	}
	return count
}

// Records returns at least those that Count counts, in order within each partition.
func (t *KafkaTopic) Records() (records []*kgo.Record) {
	t.tb.Helper()
	count := t.Count()
	reader := t.broker.Client(t.tb, kgo.ConsumeTopics(t.Name), kgo.FetchMaxWait(100*time.Millisecond))
	defer reader.Close()
	t.await("its records", func() bool {
		fetches := reader.PollFetches(nil) //nolint:staticcheck // with no context it does not wait
		require.NoError(t.tb, fetches.Err())
		records = append(records, fetches.Records()...)
		return len(records) >= count
	})
	return records
}

// Deny takes one right on the topic from everyone, until allow is called.
func (t *KafkaTopic) Deny(operation kmsg.ACLOperation) (allow func()) {
	t.tb.Helper()
	rule := func(permission kmsg.ACLPermissionType, operation kmsg.ACLOperation) kmsg.CreateACLsRequestCreation {
		return kmsg.CreateACLsRequestCreation{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: t.Name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: "User:*", Host: "*", Operation: operation, PermissionType: permission,
		}
	}
	for _, creation := range []kmsg.CreateACLsRequestCreation{rule(kmsg.ACLPermissionTypeAllow, kmsg.ACLOperationAll), rule(kmsg.ACLPermissionTypeDeny, operation)} {
		response, err := (&kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{creation}}).RequestWith(t.tb.Context(), t.admin)
		require.NoError(t.tb, err)
		require.NoError(t.tb, kerr.ErrorForCode(response.Results[0].ErrorCode))
	}
	t.await("the denial", func() bool { return !t.allows(operation) })
	return func() {
		t.tb.Helper()
		_, err := t.admin.Request(t.tb.Context(), &kmsg.DeleteACLsRequest{Filters: []kmsg.DeleteACLsRequestFilter{{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: &t.Name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Operation: operation, PermissionType: kmsg.ACLPermissionTypeDeny,
		}}})
		require.NoError(t.tb, err)
		t.await("the right", func() bool { return t.allows(operation) })
	}
}

func (t *KafkaTopic) allows(operation kmsg.ACLOperation) bool {
	t.tb.Helper()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.IncludeTopicAuthorizedOperations = []kmsg.MetadataRequestTopic{{Topic: &t.Name}}, true
	response, err := request.RequestWith(t.tb.Context(), t.admin)
	require.NoError(t.tb, err)
	return response.Topics[0].ErrorCode == 0 && response.Topics[0].AuthorizedOperations&(1<<operation) != 0
}

func (t *KafkaTopic) await(what string, met func() bool) {
	t.tb.Helper()
	require.Eventually(t.tb, met, time.Minute, 5*time.Millisecond, "topic %s: %s", t.Name, what)
}
