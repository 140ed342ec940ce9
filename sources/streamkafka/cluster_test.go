package streamkafka

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	_ "github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

const group = "g"

// testCluster has the topic t, of two partitions, and a client of the test's own.
type testCluster struct {
	*testserver.Server
	t      *testing.T
	client *kgo.Client
}

func startCluster(t *testing.T, flags ...string) *testCluster {
	t.Helper()
	k := testCluster{Server: testserver.Kafka(t, flags...), t: t}
	k.Start()
	return k.with()
}

// with returns the cluster with another client.
func (k testCluster) with(options ...kgo.Opt) *testCluster {
	var err error
	k.client, err = kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(k.Address), kgo.DefaultProduceTopic("t"), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(90 << 20),
	}, options...)...)
	require.NoError(k.t, err)
	k.t.Cleanup(k.client.Close)
	return &k
}

func (k *testCluster) reading(keys sourcetest.Keys, topics ...string) sourcetest.Setup {
	all := sourcetest.Keys{"server": k.Address, "groupId": group, "maxReconnectInterval": "100ms"}
	maps.Copy(all, keys)
	if topics == nil {
		topics = []string{"t"}
	}
	return sourcetest.Setup{Type: Type, Keys: all, Paths: topics}
}

func (k *testCluster) send(records ...*kgo.Record) {
	k.t.Helper()
	require.NoError(k.t, k.client.ProduceSync(k.t.Context(), records...).FirstErr())
}

func (k *testCluster) produce(partition int32, values ...string) {
	k.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Partition: partition, Value: []byte(value)})
	}
	k.send(records...)
}

func (k *testCluster) ask(request kmsg.Request) {
	k.t.Helper()
	_, err := k.client.Request(k.t.Context(), request)
	require.NoError(k.t, err)
}

// committed returns the group's position in each partition of t, or -1.
func (k *testCluster) committed() [2]int64 {
	k.t.Helper()
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.Topics = group, []kmsg.OffsetFetchRequestTopic{{Topic: "t", Partitions: []int32{0, 1}}}
	response, err := request.RequestWith(k.t.Context(), k.client)
	require.NoError(k.t, err)
	positions := [2]int64{-1, -1}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			positions[partition.Partition] = partition.Offset
		}
	}
	return positions
}

func rows(from, to int) (all []string) {
	for n := from; n < to; n++ {
		all = append(all, fmt.Sprintf(`{"n":%d}`, n))
	}
	return all
}

func inPartition(partition string, messages []sourcetest.Message) (data []string) {
	for _, m := range messages {
		if m.Metadata["partition"] == partition {
			data = append(data, m.Data)
		}
	}
	return data
}

func taken(count int64) func(metrics.Source) bool {
	return func(s metrics.Source) bool { return s.Taken >= count }
}

func faulty(text string) func(metrics.Source) bool {
	return func(s metrics.Source) bool { return s.Fault != nil && strings.Contains(s.Fault.Error(), text) }
}

func healthy(s metrics.Source) bool { return s.Connected && s.Fault == nil }

func idle(s metrics.Source) bool { return s.Taken == s.Messages }
