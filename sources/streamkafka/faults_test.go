package streamkafka

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestTheClusterIsAwaited(t *testing.T) {
	t.Parallel()
	k := testCluster{Server: testserver.Kafka(t, "-brokers=1", "-data="+t.TempDir()), t: t}.with()
	c := sourcetest.Start(t, k.reading(sourcetest.Keys{"server": testserver.FreeAddress(t) + ", " + k.Address}))
	for n := range 2 {
		k.Stop()
		require.Error(t, c.AwaitSource(sourcetest.Away).Fault)
		k.Start()
		k.with().produce(0, rows(n, n+1)...)
		c.AwaitSource(taken(int64(n + 1)))
		c.AwaitSource(sourcetest.Connected)
		assert.Equal(t, rows(0, n+1), sourcetest.Data(c.Taken()))
	}
	c.Close()
}

func TestAMissingTopicShowsAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	k.produce(0, "a")
	c := sourcetest.Start(t, k.reading(nil, "t", "later"))
	c.Await(1)
	assert.True(t, c.AwaitSource(faulty("topic later: UNKNOWN_TOPIC")).Connected)
	k.ask(&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "later", NumPartitions: 1, ReplicationFactor: 1}}})
	k.send(&kgo.Record{Topic: "later", Value: []byte("b")})
	assert.Equal(t, []string{"a", "b"}, sourcetest.Data(c.Await(2)))
	c.AwaitSource(healthy)
}

func TestACommitThatFailsIsMadeLater(t *testing.T) {
	t.Parallel()
	k := startCluster(t, "-refuse-first-commit")
	k.produce(0, "a")
	c := sourcetest.Start(t, k.reading(nil))
	c.AwaitSource(faulty("not committed yet"))
	c.Close()
	assert.Equal(t, [2]int64{1, -1}, k.committed())
	assert.Len(t, c.Taken(), 1)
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
	k.ask(&kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{{Topic: "t", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 2}}}}})
	c = sourcetest.Start(t, setup)
	assert.Equal(t, rows(2, 3), sourcetest.Data(c.Await(1)))
	c.AwaitLog("deleted unread")
}

func TestABatchOverTheLimitShows(t *testing.T) {
	t.Parallel()
	for codec, size := range map[kgo.CompressionCodec]int{kgo.ZstdCompression(): longestBatch, kgo.NoCompression(): longestResponse} {
		k := startCluster(t).with(kgo.ProducerBatchCompression(codec))
		k.produce(0, strings.Repeat("x", size))
		c := sourcetest.Start(t, k.reading(nil))
		c.AwaitSource(faulty("batch is over the limit"))
		c.Close()
		assert.Equal(t, [2]int64{-1, -1}, k.committed())
	}
}

func TestAWrongAdvertisedAddressIsNamed(t *testing.T) {
	t.Parallel()
	advertised := testserver.FreeAddress(t)
	k := startCluster(t, "-brokers=1", "-advertise="+advertised)
	sourcetest.Start(t, k.reading(nil)).AwaitSource(faulty("advertises as " + advertised))
}

func TestTLSAndSASL(t *testing.T) {
	t.Parallel()
	certificate := testserver.NewCertificate(t)
	k := startCluster(t, "-certificate="+certificate.File, "-key="+certificate.KeyFile, "-password=secret").with(kgo.DialTLSConfig(certificate.ClientTLS(t)), kgo.SASL(plain.Auth{User: "me", Pass: "secret"}.AsMechanism()))
	k.produce(0, "a")
	start := func(key, value string) *sourcetest.Chain {
		keys := sourcetest.Keys{"groupId": value + "g", "tls": true, "caFile": certificate.File, "certFile": certificate.File, "certKeyFile": certificate.KeyFile, "username": "me", "password": "secret"}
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
