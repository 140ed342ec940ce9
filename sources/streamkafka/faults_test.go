package streamkafka

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/kafkaclient"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestTheClusterIsAwaited(t *testing.T) {
	running, starting := startCluster(t), startCluster(t)
	start := func(k *testCluster) *sourcetest.Chain {
		return sourcetest.Start(t, k.reading(sourcetest.Keys{"server": testserver.FreeAddress(t) + ", " + k.Address}))
	}
	chains := map[*testCluster]*sourcetest.Chain{running: start(running)}
	running.produce(0, rows(0, 1)...)
	starting.produce(0, rows(0, 1)...)
	chains[running].AwaitSource(taken(1))
	running.WhileDown(t, func() {
		chains[starting] = start(starting)
		for _, c := range chains {
			require.Error(t, c.AwaitSource(sourcetest.Away).Fault)
		}
	})
	for k, c := range chains {
		k.produce(0, rows(1, 2)...)
		c.AwaitSource(taken(2))
		c.AwaitSource(sourcetest.Connected)
		assert.Equal(t, rows(0, 2), sourcetest.Data(c.Taken()))
	}
}

func TestAMissingTopicShowsAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	k.produce(0, "a")
	later := k.MissingTopic(t)
	c := sourcetest.Start(t, k.reading(nil, later.Name))
	c.Await(1)
	assert.True(t, c.AwaitSource(faulty("topic "+later.Name+": UNKNOWN_TOPIC")).Connected)
	later.Create(1)
	k.send(&kgo.Record{Topic: later.Name, Value: []byte("b")})
	assert.Equal(t, []string{"a", "b"}, sourcetest.Data(c.Await(2)))
	c.AwaitSource(healthy)
}

func TestACommitThatFailsIsMadeLater(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	c := sourcetest.Start(t, k.reading(nil))
	release := sync.OnceFunc(c.Hold())
	defer release()
	k.produce(0, "a")
	c.AwaitSource(func(s metrics.Source) bool { return s.Messages == 1 })
	allow := k.topic.Deny(kmsg.ACLOperationRead) // which a commit needs too
	release()
	c.AwaitSource(faulty("not committed yet"))
	assert.Equal(t, [2]int64{-1, -1}, k.committed())
	allow()
	k.awaitCommitted([2]int64{1, -1})
	c.AwaitSource(func(s metrics.Source) bool { return !faulty("not committed yet")(s) })
	assert.Len(t, c.Taken(), 1)
}

// This is no parallel test, since the relay listens where another test expects nothing to.
func TestAForbiddenTopicShowsAndIsNotAskedForWithoutPause(t *testing.T) {
	k := startCluster(t)
	k.produce(0, "a")
	allow, relay := k.topic.Deny(kmsg.ACLOperationRead), k.Relay(t)
	c := sourcetest.Start(t, k.reading(sourcetest.Keys{"server": relay.Address}))
	c.AwaitSource(faulty("TOPIC_AUTHORIZATION_FAILED"))
	began, before := time.Now(), relay.RoundTrips()
	testchain.Await(t, func() bool { return relay.RoundTrips() >= before+20 })
	assert.Greater(t, time.Since(began), 2*faultPause)
	allow()
	assert.Equal(t, []string{"a"}, sourcetest.Data(c.Await(1)))
}

func TestRecordsDeletedUnreadAreLogged(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	setup := k.reading(sourcetest.Keys{"start": "latest"})
	c := sourcetest.Start(t, setup)
	testchain.Await(t, func() bool { return k.committed() == [2]int64{0, 0} }, "the ends")
	c.Close()
	for _, row := range rows(0, 3) {
		k.produce(0, row)
	}
	k.ask(&kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{{Topic: k.topic.Name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 2}}}}})
	c = sourcetest.Start(t, setup)
	assert.Equal(t, rows(2, 3), sourcetest.Data(c.Await(1)))
	c.AwaitLog("deleted unread")
}

func TestABatchOverTheLimitShows(t *testing.T) {
	t.Parallel()
	for codec, size := range map[kgo.CompressionCodec]int{kgo.ZstdCompression(): kafkaclient.LongestBatch, kgo.NoCompression(): longestResponse + 2<<20} {
		k := startCluster(t).with(kgo.ProducerBatchCompression(codec))
		k.produce(0, strings.Repeat("x", size))
		c := sourcetest.Start(t, k.reading(nil))
		member := startMember(t, k.topic.Name, nil, `{"id": "q", "type": "x/streamTransform", "configuration": {"sql": "SELECT v FROM a"}}`, "")
		c.AwaitSource(faulty("batch is over the limit of 20 MiB, and reading stops there until the group's offset"))
		c.Close()
		assert.Equal(t, [2]int64{-1, -1}, k.committed())

		awaitFault(t, member, "batch is over the limit of 20 MiB, and reading stops there until kafka-delete-records.sh")
		k.produce(0, `{"v":1}`)
		k.ask(&kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{{Topic: k.topic.Name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 1}}}}})
		testchain.Await(t, func() bool { return weir.Sources(member)[0].Messages == 1 })
	}
}

func TestAWrongAdvertisedAddressIsNamed(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	sourcetest.Start(t, k.reading(sourcetest.Keys{"server": k.HiddenAddress})).AwaitSource(faulty("advertises as " + k.AdvertisedAddress))
}

func TestTLSAndSASL(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	k.produce(0, "a")
	start := func(key, value string) *sourcetest.Chain {
		keys := sourcetest.Keys{
			"server": k.SecureAddress, "groupId": k.group + value, "username": "weir", "password": testserver.Password,
			"tls": true, "caFile": k.Certificate.File, "certFile": k.Certificate.File, "certKeyFile": k.Certificate.KeyFile,
		}
		keys[key] = value
		return sourcetest.Start(t, k.reading(keys))
	}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "scram-sha-512"} {
		assert.Equal(t, []string{"a"}, sourcetest.Data(start("mechanism", mechanism).Await(1)), mechanism)
	}
	start("caFile", "").AwaitSource(faulty("certificate"))
	c := start("password", "wrong-secret")
	c.AwaitLog("SASL")
	assert.NotContains(t, c.Log(), "secret")
	assert.Empty(t, c.Taken())
}
