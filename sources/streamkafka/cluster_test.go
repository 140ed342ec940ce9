package streamkafka

import (
	"flag"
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

func TestMain(m *testing.M) {
	defer testserver.StopShared()
	// These tests mostly wait for the broker, so more can run at once than there are cores. The command line overrides this.
	_ = flag.Set("test.parallel", "6")
	m.Run()
}

// testCluster is a test's own part of the shared broker: a topic of two partitions, a group and a client.
type testCluster struct {
	*testserver.KafkaBroker
	t      *testing.T
	topic  *testserver.KafkaTopic
	group  string
	client *kgo.Client
}

func startCluster(t *testing.T) *testCluster {
	t.Helper()
	k := testCluster{KafkaBroker: testserver.Kafka(t), t: t, topic: testserver.Kafka(t).MissingTopic(t)}
	k.group = "g-" + k.topic.Name
	k.createTopic()
	return k.with()
}

func (k *testCluster) createTopic() { k.topic.Create(2, "max.message.bytes", "100000000") }

// with returns the cluster with another client.
func (k testCluster) with(options ...kgo.Opt) *testCluster {
	k.client = k.Client(k.t, append([]kgo.Opt{
		kgo.DefaultProduceTopic(k.topic.Name), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(90 << 20),
	}, options...)...)
	return &k
}

func (k *testCluster) reading(keys sourcetest.Keys, otherTopics ...string) sourcetest.Setup {
	all := sourcetest.Keys{"server": k.Address, "groupId": k.group, "maxReconnectInterval": "100ms"}
	maps.Copy(all, keys)
	return sourcetest.Setup{Type: Type, Keys: all, Paths: append([]string{k.topic.Name}, otherTopics...)}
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

// committed returns the group's position in each partition of the topic, or -1.
func (k *testCluster) committed() [2]int64 {
	k.t.Helper()
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.Topics = k.group, []kmsg.OffsetFetchRequestTopic{{Topic: k.topic.Name, Partitions: []int32{0, 1}}}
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
