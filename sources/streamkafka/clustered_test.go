package streamkafka

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	_ "github.com/weirsql/weir/tables/rest"
)

// recordingServer answers with its status, and with 400 to a body that says bad. It keeps the others, each after its resultId.
type recordingServer struct {
	url string

	mu             sync.Mutex
	status         int
	refused, taken []string
}

func newRecordingServer(t *testing.T, status int) *recordingServer {
	t.Helper()
	s := &recordingServer{status: status}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		switch line := r.Header.Get("Result") + " " + string(body); {
		case s.status != http.StatusOK:
			s.refused = append(s.refused, line)
			w.WriteHeader(s.status)
		case strings.Contains(line, "bad"):
			w.WriteHeader(http.StatusBadRequest)
		default:
			s.taken = append(s.taken, line)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *recordingServer) node(id string) string {
	return fmt.Sprintf(`{"id": %q, "type": "restApiCall", "configuration": {"restEndpointUrlPattern": %q, "headers": {"Result": "${metadata.resultId}"}}}`, id, s.url)
}

func (s *recordingServer) await(t *testing.T, list *[]string, count int) (lines []string) {
	t.Helper()
	testchain.Await(t, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		lines = slices.Clone(*list)
		return len(lines) >= count
	})
	return lines
}

// loadCluster runs a member in a stock RuleGo host. The cluster is named after its topic, and has two key groups.
func loadCluster(t *testing.T, server, topic, nodes, connections string) (types.RuleEngine, error) {
	t.Helper()
	id := rand.Text()
	t.Cleanup(func() { rulego.Del(id) })
	return rulego.New(id, fmt.Appendf(nil, `{"ruleChain": {"id": %q, "root": true}, "metadata": {"endpoints": [{"id": "in", "type": "endpoint/streamKafka",
		"configuration": {"server": %q, "cluster": %q, "keyGroups": 2}, "routers": [{"from": {"path": %[3]q}, "to": {"path": "%[1]s:q"}}]}],
		"nodes": [%[4]s], "connections": [%[5]s]}}`, id, server, topic, nodes, connections))
}

func writeRows(t *testing.T, kafka *testserver.KafkaBroker, topic string, partition int32, rows ...string) {
	t.Helper()
	producer := kafka.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for _, row := range rows {
		require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: []byte(row)}).FirstErr())
	}
}

func TestUndeliveredResultsMoveWithTheirKeyGroup(t *testing.T) {
	t.Parallel()
	kafka := testserver.Kafka(t)
	topic, steady, away := kafka.NewTopic(t, 1).Name, newRecordingServer(t, http.StatusOK), newRecordingServer(t, http.StatusServiceUnavailable)
	nodes := `{"id": "q", "type": "x/streamTransform", "configuration": {"sql": "SELECT v FROM a WHERE v != 'no'"}},
		{"id": "pass", "type": "jsTransform", "configuration": {"jsScript": "return {msg: msg, metadata: metadata, msgType: msgType}"}},` +
		steady.node("steady") + "," + away.node("away")
	const connections = `{"fromId": "q", "type": "Success", "toId": "steady"}, {"fromId": "q", "type": "Success", "toId": "pass"},
		{"fromId": "pass", "type": "Success", "toId": "away"}`
	writeRows(t, kafka, topic, 0, `{"v":"one"}`, `{"v":"no"}`, `{"v":"two"}`)

	first, err := loadCluster(t, kafka.Address, topic, nodes, connections)
	require.NoError(t, err)
	steady.await(t, &steady.taken, 2)
	refused := away.await(t, &away.refused, 1)
	testchain.Await(t, func() bool {
		return strings.Contains(fmt.Sprint(weir.Sources(first)[0].Fault), "results wait for node pass")
	})
	rulego.Del(first.Id())

	away.mu.Lock()
	away.status = http.StatusOK
	away.mu.Unlock()
	writeRows(t, kafka, topic, 0, `{"v":"bad"}`, `{"v":"three"}`)
	second, err := loadCluster(t, kafka.Address, topic, nodes, connections)
	require.NoError(t, err)
	got := away.await(t, &away.taken, 3)
	assert.Equal(t, steady.await(t, &steady.taken, 3), got, "each once, in order, under the same ids")
	assert.Equal(t, refused[0], got[0])
	assert.Regexp(t, `^\w+\.0-1 {"v":"one"}\n\w+\.0-2 {"v":"two"}\n\w+\.0-4 {"v":"three"}$`, strings.Join(got, "\n"))
	letters, err := weir.DeadLetters(second)
	require.NoError(t, err)
	assert.Len(t, letters, 2, "one for each branch")
}

func TestAClusterReadsPartitionsThatAreAdded(t *testing.T) {
	t.Parallel()
	kafka := testserver.Kafka(t)
	topic, server := kafka.NewTopic(t, 2).Name, newRecordingServer(t, http.StatusOK)
	nodes := `{"id": "q", "type": "x/streamAggregator", "configuration": {"sql": "SELECT sum(v) AS s FROM a EMIT CHANGES"}},` + server.node("out")
	writeRows(t, kafka, topic, 1, `{"v":1}`, `[{"v":2},{"v":4}]`)
	chain, err := loadCluster(t, kafka.Address, topic, nodes, `{"fromId": "q", "type": "stream_event", "toId": "out"}`)
	require.NoError(t, err)
	awaitSum := func(sum int) {
		testchain.Await(t, func() bool {
			lines := server.await(t, &server.taken, 0)
			return len(lines) > 0 && strings.Contains(lines[len(lines)-1], fmt.Sprintf(`"s":%d,`, sum))
		}, "the sum %d", sum)
	}
	awaitSum(7)
	weir.Flush(chain)
	var refusal error
	chain.OnMsgAndWait(testchain.Message(`{"v":100}`), types.WithOnEnd(func(_ types.RuleContext, _ types.RuleMsg, err error, _ string) { refusal = err }))
	require.ErrorContains(t, refusal, "takes rows only from its Kafka topics")

	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: 3}}
	_, err = request.RequestWith(t.Context(), kafka.Client(t))
	require.NoError(t, err)
	testchain.Await(t, func() bool {
		producer := kafka.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
		defer producer.Close()
		return producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: 2, Value: []byte(`{"v":8}`)}).FirstErr() == nil
	})
	awaitSum(15)
	assert.NotContains(t, strings.Join(server.await(t, &server.taken, 1), ""), "null", "a flush gives no total of the member's own")
	assert.Len(t, weir.Metrics(chain)[0].Cluster.KeyGroups, 2)
}

func TestAStockHostRefusesAQueryThatCannotBeSplit(t *testing.T) {
	node := `{"id": "q", "type": "x/streamTransform", "configuration": {"sql": "SELECT lag(v) AS l FROM a"}}`
	_, err := loadCluster(t, testserver.FreeAddress(t), "readings", node, "")
	require.ErrorContains(t, err, "the query cannot be split: lag(v) has no PARTITION BY")
}

const secondlySums = `{"id": "q", "type": "x/streamAggregator", "configuration": {
	"sql": "SELECT d, sum(v) AS s FROM a GROUP BY d, TumblingWindow('1s') WITH (TIMESTAMP = 'ts')"}},`

const resultsToOut = `{"fromId": "q", "type": "stream_event", "toId": "out"}`

func reading(device string, v int, at time.Time) string {
	return fmt.Sprintf(`{"d":%q,"v":%d,"ts":%d}`, device, v, at.UnixMilli())
}

func TestAnOpenTransactionHoldsAClustersTimeUp(t *testing.T) {
	t.Parallel()
	kafka := testserver.Kafka(t)
	topic, server, start := kafka.NewTopic(t, 2).Name, newRecordingServer(t, http.StatusOK), time.Unix(1_735_689_600, 0)
	producer := kafka.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.TransactionalID(topic))
	require.NoError(t, producer.BeginTransaction())
	require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: 1, Value: []byte(reading("x", 1, start))}).FirstErr())
	writeRows(t, kafka, topic, 0, reading("x", 2, start), reading("x", 4, start.Add(time.Minute)))
	chain, err := loadCluster(t, kafka.Address, topic, secondlySums+server.node("out"), resultsToOut)
	require.NoError(t, err)
	testchain.Await(t, func() bool { return weir.Sources(chain)[0].Messages == 2 })
	assert.Never(t, func() bool { return len(server.await(t, &server.taken, 0)) > 0 }, 2500*time.Millisecond, 100*time.Millisecond)
	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	assert.Contains(t, server.await(t, &server.taken, 1)[0], `"s":3`)
}

func TestAClockThatIsAheadMakesNoRowLateWhileAKeyGroupMoves(t *testing.T) {
	t.Parallel()
	kafka := testserver.Kafka(t)
	topic, server := kafka.NewTopic(t, 1).Name, newRecordingServer(t, http.StatusOK)
	first, err := loadCluster(t, kafka.Address, topic, secondlySums+server.node("out"), resultsToOut)
	require.NoError(t, err)
	producer := kafka.Client(t)
	write := func(ahead, v int) error { // the two devices are in different key groups
		now := time.Now()
		var records []*kgo.Record
		for range ahead {
			records = append(records, &kgo.Record{Topic: topic, Value: []byte(reading("pump-1", 0, now.Add(time.Minute)))})
		}
		return producer.ProduceSync(t.Context(), append(records, &kgo.Record{Topic: topic, Value: []byte(reading("a", v, now))})...).FirstErr()
	}
	testchain.Await(t, func() bool { return write(1, 0) == nil && len(server.await(t, &server.taken, 0)) > 1 })
	rulego.Del(first.Id())

	const moreThanABatch = 2000
	require.NoError(t, write(moreThanABatch, 7))
	<-time.After(2500 * time.Millisecond) // which makes them a backlog
	second, err := loadCluster(t, kafka.Address, topic, secondlySums+server.node("out"), resultsToOut)
	require.NoError(t, err)
	testchain.Await(t, func() bool {
		return len(weir.Metrics(second)[0].Rejected) > 0 || strings.Contains(strings.Join(server.await(t, &server.taken, 0), ""), `"s":7`)
	})
	assert.Empty(t, weir.Metrics(second)[0].Rejected)
}

func TestAClusterHasTablesAndFunctionsThroughAReload(t *testing.T) {
	t.Parallel()
	kafka := testserver.Kafka(t)
	var version atomic.Int64
	tables := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `[{"d":"x","site":"north","version":%d}]`, version.Load())
	}))
	t.Cleanup(tables.Close)
	topic, server := kafka.NewTopic(t, 2).Name, newRecordingServer(t, http.StatusOK)
	node := fmt.Sprintf(`{"id": "q", "type": "x/streamAggregator", "configuration": {
		"sql": "SELECT shout(r.site) AS site, max(h.version) AS version FROM a JOIN r ON a.d = r.d JOIN h ON a.d = h.d GROUP BY shout(r.site) EMIT CHANGES",
		"functions": {"shout": {"script": "function shout(s) { return s.toUpperCase() }"}},
		"tables": [{"name": "r", "source": "rest", "url": %q}, {"name": "h", "source": "http", "path": %[1]q, "refresh": "1s"}]}},`, tables.URL)
	chain, err := loadCluster(t, kafka.Address, topic, node+server.node("out"), resultsToOut)
	require.NoError(t, err)
	producer := kafka.Client(t)
	awaitRefresh := func() {
		want := fmt.Sprintf(`"site":"NORTH","version":%d`, version.Add(1))
		testchain.Await(t, func() bool {
			err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(`{"d":"x"}`)}).FirstErr()
			return err == nil && strings.Contains(strings.Join(server.await(t, &server.taken, 0), ""), want)
		}, want)
	}
	awaitRefresh()
	require.NoError(t, chain.Reload())
	awaitRefresh()
	assert.Empty(t, weir.Metrics(chain)[0].Rejected)
}
