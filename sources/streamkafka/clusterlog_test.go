package streamkafka

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	_ "github.com/weirsql/weir/sinks/streamtokafka"
)

// rawProducer makes each request of a transaction by itself. It writes to partition 0 of a topic.
//
// A partition that it writes to but does not add gets no marker, as when the coordinator skips one that has no leader.
type rawProducer struct {
	t      *testing.T
	client *kgo.Client
	name   string
	id     int64
	epoch  int16
}

func newRawProducer(t *testing.T, transactionalID string) *rawProducer {
	t.Helper()
	p := &rawProducer{t: t, client: testserver.Kafka(t).Client(t, kgo.MaxVersions(kversion.V3_0_0())), name: transactionalID}
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = &p.name, 60_000
	testchain.Await(t, func() bool {
		response, err := request.RequestWith(t.Context(), p.client)
		if err != nil {
			return false
		}
		p.id, p.epoch = response.ProducerID, response.ProducerEpoch
		return response.ErrorCode == 0
	})
	return p
}

func (p *rawProducer) add(topics ...string) {
	p.t.Helper()
	request := kmsg.AddPartitionsToTxnRequest{TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch}
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: topic, Partitions: []int32{0}})
	}
	testchain.Await(p.t, func() bool {
		response, err := request.RequestWith(p.t.Context(), p.client)
		return err == nil && response.Topics[0].Partitions[0].ErrorCode == 0
	})
}

func (p *rawProducer) write(topic string, sequence int32, key string, value []byte) error {
	p.t.Helper()
	const transactional, lengthAt, crcAt, crcFrom = 0x10, 8, 17, 21
	record := kmsg.Record{Key: []byte(key), Value: value}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	now := time.Now().UnixMilli()
	batch := (&kmsg.RecordBatch{
		Magic: 2, Attributes: transactional, FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: p.id, ProducerEpoch: p.epoch, FirstSequence: sequence, NumRecords: 1, Records: record.AppendTo(nil),
	}).AppendTo(nil)
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch)-lengthAt-4))
	binary.BigEndian.PutUint32(batch[crcAt:], crc32.Checksum(batch[crcFrom:], crc32.MakeTable(crc32.Castagnoli)))
	request := kmsg.ProduceRequest{TransactionID: &p.name, Topics: []kmsg.ProduceRequestTopic{{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}}}}
	response, err := request.RequestWith(p.t.Context(), p.client)
	require.NoError(p.t, err)
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}

func (p *rawProducer) end(commits bool) {
	p.t.Helper()
	request := kmsg.EndTxnRequest{TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch, Commit: commits}
	response, err := request.RequestWith(p.t.Context(), p.client)
	require.NoError(p.t, err)
	require.NoError(p.t, kerr.ErrorForCode(response.ErrorCode))
}

// followCommitted returns a function that gives a topic's records so far.
func followCommitted(t *testing.T, topic string) func() []*kgo.Record {
	t.Helper()
	var records []*kgo.Record
	reader := testserver.Kafka(t).Client(t, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	return func() []*kgo.Record {
		records = append(records, reader.PollFetches(nil).Records()...) //nolint:staticcheck // with no context it does not wait
		return records
	}
}

func awaitValues(t *testing.T, read func() []*kgo.Record, last string) (values []string) {
	t.Helper()
	testchain.Await(t, func() bool {
		values = nil
		for _, r := range read() {
			values = append(values, string(r.Value))
		}
		return slices.Contains(values, last)
	}, last)
	return values
}

func awaitFault(t *testing.T, chain types.RuleEngine, text string) {
	t.Helper()
	testchain.Await(t, func() bool { return faulty(text)(weir.Sources(chain)[0]) }, text)
}

func TestATransactionThatHangsGetsItsOwnOutcome(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		commits, hasMarkerInState, isHalfMended bool
	}{
		"committed":                          {commits: true},
		"committed, and hanging in a result": {commits: true, hasMarkerInState: true},
		"committed, and half mended":         {commits: true, isHalfMended: true},
		"aborted":                            {},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kafka := testserver.Kafka(t)
			topic, results := kafka.NewTopic(t, 1).Name, kafka.NewTopic(t, 1).Name
			own, read := "weir."+topic+".q", followCommitted(t, results)
			nodes := fmt.Sprintf(`{"id": "q", "type": "x/streamTransform", "configuration": {"sql": "SELECT v FROM a"}},
				{"id": "out", "type": "x/streamToKafka", "configuration": {"server": %q, "topic": %q}}`, kafka.Address, results)
			run := func(row string) []string {
				writeRows(t, kafka, topic, 0, row)
				chain := startMember(t, topic, testchain.Keys{"keyGroups": 1}, nodes, `{"fromId": "q", "type": "Success", "toId": "out"}`)
				defer rulego.Del(chain.Id())
				return awaitValues(t, read, row)
			}
			run(`{"v":1}`)

			former := newRawProducer(t, own+".0")
			former.add(topic)
			if c.hasMarkerInState {
				former.add(own + ".state")
			}
			require.NoError(t, former.write(own+".state", 0, "99", nil))
			require.NoError(t, former.write(results, 0, "", []byte(`{"v":2}`)))
			former.end(c.commits)
			if c.isHalfMended {
				former.add(own+".state", results, own+".definition")
			}

			want := []string{`{"v":1}`, `{"v":3}`}
			if c.commits {
				want = slices.Insert(want, 1, `{"v":2}`)
			}
			assert.Equal(t, want, run(`{"v":3}`))
		})
	}
}

func TestATransactionThatCannotBeMendedIsAFault(t *testing.T) {
	t.Parallel()
	kafka := testserver.Kafka(t)
	topic, server := kafka.NewTopic(t, 1).Name, newRecordingServer(t, http.StatusOK)
	chain := startMember(t, topic, testchain.Keys{"sessionTimeout": "1s"}, secondlySums+server.node("out"), resultsToOut)
	testchain.Await(t, func() bool { return isRunning(chain) })
	stranger, exchange := newRawProducer(t, topic), "weir."+topic+".q.exchange"
	require.NoError(t, stranger.write(exchange, 0, "", nil))
	awaitFault(t, chain, "topic "+exchange+", partition 0: a transaction has been open at offset")
	stranger.add(exchange)
	stranger.end(false)
	testchain.Await(t, func() bool { return weir.Sources(chain)[0].Fault == nil })
}

// eagerly returns the settings of a topic whose records compaction may take as soon as another follows.
func eagerly(policy string) []string {
	return []string{"cleanup.policy", policy, "segment.ms", "1", "min.cleanable.dirty.ratio", "0", "delete.retention.ms", "0"}
}

// firstOffsets returns those of the records and markers that one fetch from partition 0 gives.
func firstOffsets(t *testing.T, client *kgo.Client, topic string, from int64) (offsets []int64) {
	t.Helper()
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.FetchOffset, asked.PartitionMaxBytes = from, 1<<20
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	response, err := request.RequestWith(t.Context(), client)
	require.NoError(t, err)
	options := kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: from}
	fetched, _ := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	require.NoError(t, fetched.Err)
	for _, r := range fetched.Records {
		offsets = append(offsets, r.Offset)
	}
	return offsets
}

func TestAnInputWhoseEndIsCompactedAwayHoldsNothingUp(t *testing.T) {
	t.Parallel()
	kafka := testserver.Kafka(t)
	topic, server, start := kafka.NewTopic(t, 2, eagerly("delete")...).Name, newRecordingServer(t, http.StatusOK), time.Unix(1_735_689_600, 0)
	producer := kafka.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	write := func(partition int32, key string, v int, after time.Duration) {
		record := &kgo.Record{Topic: topic, Partition: partition, Key: []byte(key), Value: []byte(reading("x", v, start.Add(after)))}
		require.NoError(t, producer.ProduceSync(t.Context(), record).FirstErr())
	}
	write(0, "a", 1, 0)
	write(0, "b", 100, 0)
	write(0, "b", 2, 0)
	write(1, "c", 4, 0)
	write(1, "d", 8, time.Minute)
	raw := newRawProducer(t, topic)
	raw.add(topic)
	require.NoError(t, raw.write(topic, 0, "e", []byte("aborted")))
	raw.end(false)
	raw.add(kafka.NewTopic(t, 1).Name) // which waits for the marker
	// A last record with no key goes when the topic becomes compacted, once a write that is refused has begun another segment.
	last := &kgo.Record{Topic: topic, Value: []byte(reading("x", 100, start))}
	require.NoError(t, producer.ProduceSync(t.Context(), last).FirstErr())
	_, err := (&kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "cleanup.policy", Value: kmsg.StringPtr("compact")}},
	}}}).RequestWith(t.Context(), producer)
	require.NoError(t, err)
	raw.epoch++
	testchain.Await(t, func() bool {
		const outOfOrder = 7
		return raw.write(topic, outOfOrder, "e", nil) != nil && len(firstOffsets(t, raw.client, topic, last.Offset)) == 0
	}, "the compaction")

	startMember(t, topic, nil, secondlySums+server.node("out"), resultsToOut)
	assert.Contains(t, server.await(t, &server.taken, 1)[0], `"s":7`)
}

func TestAnEditRestoresAStateThatHasBeenCompacted(t *testing.T) {
	t.Parallel()
	const rounds, sql = 4, `"sql": "SELECT count(*) AS n, length(max(blob)) AS bytes FROM a WHERE v > 0 GROUP BY d EMIT CHANGES"`
	kafka := testserver.Kafka(t)
	topic, server, state := kafka.NewTopic(t, 1).Name, newRecordingServer(t, http.StatusOK), kafka.MissingTopic(t)
	own, client := "weir."+topic+".q", kafka.Client(t, kgo.MaxVersions(kversion.V3_0_0()))
	state.Name = own + ".state"
	state.Create(1, eagerly("compact")...)
	nodes := `{"id": "q", "type": "x/streamAggregator", "configuration": {` + sql + `}},` + server.node("out")
	first := startMember(t, topic, testchain.Keys{"keyGroups": 1}, nodes, resultsToOut)
	for round := range rounds {
		writeRows(t, kafka, topic, 0, fmt.Sprintf(`{"d":"x","v":1,"blob":"%s"}`, strings.Repeat(rand.Text()[:20], 15_000)))
		server.await(t, &server.taken, round+1)
	}
	rulego.Del(first.Id())
	testchain.Await(t, func() bool { return !slices.Contains(firstOffsets(t, client, state.Name, 0), 0) }, "the compaction")
	// Without the group's hint, the restore reads all that compaction has left.
	deleted, err := (&kmsg.DeleteGroupsRequest{Groups: []string{own}}).RequestWith(t.Context(), client)
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(deleted.Groups[0].ErrorCode))

	writeRows(t, kafka, topic, 0, `{"d":"x","v":1}`, `{"d":"x","v":2}`)
	startMember(t, topic, testchain.Keys{"keyGroups": 1}, strings.Replace(nodes, "v > 0", "v > 1", 1), resultsToOut)
	assert.Contains(t, server.await(t, &server.taken, rounds+1)[rounds], `"n":5,"bytes":300000`)
	definition := followCommitted(t, own+".definition")
	testchain.Await(t, func() bool { return len(definition()) > 1 })
	assert.Contains(t, string(definition()[1].Value), `"edit"`)
}
