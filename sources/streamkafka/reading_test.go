package streamkafka

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestOrderAndPositionLastThroughReloadsAndRestarts(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	k.produce(0, rows(0, 1500)...)
	k.produce(1, rows(0, 1100)...)
	c := sourcetest.Start(t, k.reading(nil))
	c.Await(1)
	c.Replace(k.reading(nil))
	c.Replace(k.reading(sourcetest.Keys{"fullMetadata": true}))
	c.Await(1500)
	c.Close()

	k.produce(0, rows(1500, 1510)...)
	next := sourcetest.Start(t, k.reading(nil))
	testchain.Await(t, func() bool { return k.committed() == [2]int64{1510, 1100} }, "the last commit")
	got := slices.Concat(c.Taken(), next.Taken())
	assert.Equal(t, rows(0, 1510), inPartition("0", got))
	assert.Equal(t, rows(0, 1100), inPartition("1", got))
	assert.Empty(t, next.Log())
}

func TestOnlyWhatTheChainTookIsCommitted(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	k.produce(0, rows(0, 2)...)
	c := sourcetest.Start(t, k.reading(nil))
	c.AwaitSource(taken(2))
	c.Refuse("overloaded")
	k.produce(0, rows(2, 5)...)
	c.AwaitSource(func(s metrics.Source) bool { return s.Retries > 1 })
	c.Close()
	assert.Equal(t, [2]int64{2, -1}, k.committed())
	assert.Equal(t, rows(2, 5), sourcetest.Data(sourcetest.Start(t, k.reading(nil)).Await(3)))
}

func TestMembersShareThePartitionsAndTakeEachRowOnce(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	sent := 0
	flowUntil := func(met func() bool) {
		testchain.Await(t, func() bool {
			k.produce(0, rows(sent, sent+1)...)
			k.produce(1, rows(sent, sent+1)...)
			sent++
			return met()
		}, "a rebalance")
	}
	first := sourcetest.Start(t, k.reading(nil))
	flowUntil(func() bool { return len(first.Taken()) > 0 })
	second := sourcetest.Start(t, k.reading(nil))
	flowUntil(func() bool { return len(second.Taken()) > 0 })
	first.Close()
	got := slices.Concat(first.Taken(), second.Await(2*sent-len(first.Taken())))
	assert.Equal(t, rows(0, sent), inPartition("0", got))
	assert.Equal(t, rows(0, sent), inPartition("1", got))
}

func TestLatestSkipsOnlyWhatCameBeforeTheFirstStart(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	k.produce(0, "old")
	setup := k.reading(sourcetest.Keys{"start": "latest"})
	c := sourcetest.Start(t, setup)
	testchain.Await(t, func() bool { return k.committed() == [2]int64{1, 0} }, "the ends")
	c.Close()
	k.produce(0, "a")
	k.produce(1, "b")
	assert.ElementsMatch(t, []string{"a", "b"}, sourcetest.Data(sourcetest.Start(t, setup).Await(2)))
	assert.Empty(t, c.Taken())
}

func TestMetadata(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	at := time.Now().Truncate(time.Hour)
	k.send(
		&kgo.Record{Partition: 1, Key: []byte("pump"), Value: []byte("\x00\xff"), Timestamp: at, Headers: []kgo.RecordHeader{{Key: "topic", Value: []byte("other")}}},
		&kgo.Record{Partition: 1, Value: []byte("{}")},
	)
	got, want := sourcetest.Start(t, k.reading(nil)).Await(2), map[string]string{"topic": k.topic.Name, "partition": "1", "key": "pump"}
	assert.Equal(t, sourcetest.Message{Type: k.topic.Name, Data: "\x00\xff", DataType: "JSON", Metadata: want}, got[0])
	assert.NotContains(t, got[1].Metadata, "key")

	maps.Copy(want, map[string]string{"offset": "0", "timestamp": strconv.FormatInt(at.UnixMilli(), 10), "header_topic": "other"})
	assert.Equal(t, want, sourcetest.Start(t, k.reading(sourcetest.Keys{"groupId": k.group + "-full", "fullMetadata": true})).Await(2)[0].Metadata)
}

func TestAbortedTransactionsAreNotRead(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	k = k.with(kgo.TransactionalID(k.group))
	for _, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		require.NoError(t, k.client.BeginTransaction())
		k.produce(0, strconv.FormatBool(bool(outcome)))
		require.NoError(t, k.client.EndTransaction(t.Context(), outcome))
	}
	assert.Equal(t, []string{"true"}, sourcetest.Data(sourcetest.Start(t, k.reading(nil)).Await(1)))
}

func TestABadMessageSpoilsNoOther(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	k.produce(0, `{"n":1}`, "{", strings.Repeat("x", source.MaxMessageBytes+1), `{"n":2}`)
	setup := k.reading(nil)
	setup.Nodes = []testchain.Node{{Type: "x/streamTransform", Keys: sourcetest.Keys{"sql": "SELECT n, meta(topic) AS topic, meta(partition) AS p FROM stream"}}}
	c := sourcetest.Start(t, setup)
	origin := `"topic":"` + k.topic.Name + `","p":"0"}`
	assert.Equal(t, []string{`{"n":1,` + origin, `{"n":2,` + origin}, sourcetest.Data(c.Await(2)))
	failures := c.AwaitFailures(2)
	assert.Equal(t, []string{"malformed", "too_large"}, []string{failures[0].Metadata["reason"], failures[1].Metadata["reason"]})
	c.AwaitSource(taken(4))
	assert.Equal(t, [2]int64{4, -1}, k.committed())
}

// All these batches fit in one fetch, and come to several times what one may unpack to.
func TestAFetchThatIsCutShortLosesNothing(t *testing.T) {
	t.Parallel()
	k := startCluster(t).with(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	want := rows(0, 6)
	for _, row := range want {
		k.produce(0, row+strings.Repeat(" ", 1<<20))
		k.produce(1, row+strings.Repeat(" ", 1<<20))
	}
	c := sourcetest.Start(t, k.reading(nil))
	got := c.Await(2 * len(want))
	for _, partition := range []string{"0", "1"} {
		assert.Equal(t, want, strings.Fields(strings.Join(inPartition(partition, got), "")))
	}
	assert.Empty(t, c.Log())
}
