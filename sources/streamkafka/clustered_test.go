package streamkafka

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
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
	"github.com/weirsql/weir/components/metrics"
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

// loadMember runs one in a stock RuleGo host. The cluster is named after its topic, and has two key groups unless the keys say otherwise.
func loadMember(t *testing.T, topic string, keys testchain.Keys, nodes, connections string) (types.RuleEngine, error) {
	t.Helper()
	all := testchain.Keys{"cluster": topic, "keyGroups": 2}
	maps.Copy(all, keys)
	configuration, err := json.Marshal(all)
	require.NoError(t, err)
	id := rand.Text()
	t.Cleanup(func() { rulego.Del(id) })
	return rulego.New(id, fmt.Appendf(nil, `{"ruleChain": {"id": %q, "root": true}, "metadata": {"endpoints": [{"id": "in", "type": "endpoint/streamKafka",
		"configuration": %s, "routers": [{"from": {"path": %q}, "to": {"path": "%[1]s:q"}}]}],
		"nodes": [%[4]s], "connections": [%[5]s]}}`, id, configuration, topic, nodes, connections))
}

// startMember is loadMember on the shared broker.
func startMember(t *testing.T, topic string, keys testchain.Keys, nodes, connections string) types.RuleEngine {
	t.Helper()
	all := testchain.Keys{"server": testserver.Kafka(t).Address}
	maps.Copy(all, keys)
	chain, err := loadMember(t, topic, all, nodes, connections)
	require.NoError(t, err)
	return chain
}

// isRunning reports whether a member has restored all the key groups.
func isRunning(member types.RuleEngine) bool {
	cluster := weir.Metrics(member)[0].Cluster
	return cluster != nil && len(cluster.KeyGroups) > 0 && !slices.ContainsFunc(cluster.KeyGroups, func(g metrics.KeyGroup) bool { return g.Restored < 1 })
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

	first := startMember(t, topic, nil, nodes, connections)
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
	second := startMember(t, topic, nil, nodes, connections)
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
	chain := startMember(t, topic, nil, nodes, `{"fromId": "q", "type": "stream_event", "toId": "out"}`)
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
	_, err := request.RequestWith(t.Context(), kafka.Client(t))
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
	_, err := loadMember(t, "readings", testchain.Keys{"server": testserver.FreeAddress(t)}, node, "")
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
	chain := startMember(t, topic, nil, secondlySums+server.node("out"), resultsToOut)
	testchain.Await(t, func() bool { return weir.Sources(chain)[0].Messages == 2 })
	assert.Never(t, func() bool { return len(server.await(t, &server.taken, 0)) > 0 }, 2500*time.Millisecond, 100*time.Millisecond)
	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	assert.Contains(t, server.await(t, &server.taken, 1)[0], `"s":3`)
}

func TestAClockThatIsAheadMakesNoRowLateWhileAKeyGroupMoves(t *testing.T) {
	t.Parallel()
	kafka := testserver.Kafka(t)
	topic, server := kafka.NewTopic(t, 1).Name, newRecordingServer(t, http.StatusOK)
	first := startMember(t, topic, nil, secondlySums+server.node("out"), resultsToOut)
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
	second := startMember(t, topic, nil, secondlySums+server.node("out"), resultsToOut)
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
	chain := startMember(t, topic, nil, node+server.node("out"), resultsToOut)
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

// Each client that a member makes must have the endpoint's login, or the secure listener hangs up on it.
func TestASecureClusterStartsFromTheLatestOnlyOnce(t *testing.T) {
	t.Parallel()
	kafka := testserver.Kafka(t)
	topic, results := kafka.NewTopic(t, 1).Name, kafka.NewTopic(t, 1).Name
	keys := testchain.Keys{
		"server": kafka.SecureAddress, "username": "weir", "password": testserver.Password,
		"tls": true, "caFile": kafka.Certificate.File, "certFile": kafka.Certificate.File, "certKeyFile": kafka.Certificate.KeyFile,
	}
	login, err := json.Marshal(keys)
	require.NoError(t, err)
	nodes := fmt.Sprintf(`{"id": "q", "type": "x/streamAggregator", "configuration": {"sql": "SELECT sum(v) AS s FROM a GROUP BY CountingWindow(2)"}},
		{"id": "out", "type": "x/streamToKafka", "configuration": {"topic": %q, %s}`, results, login[1:])
	keys["start"], keys["keyGroups"] = "latest", 1
	writeRows(t, kafka, topic, 0, `{"v":1}`)
	first := startMember(t, topic, keys, nodes, resultsToOut)
	testchain.Await(t, func() bool { return isRunning(first) })
	writeRows(t, kafka, topic, 0, `{"v":2}`)
	testchain.Await(t, func() bool { return weir.Sources(first)[0].Messages == 1 })
	rulego.Del(first.Id())

	writeRows(t, kafka, topic, 0, `{"v":4}`)
	startMember(t, topic, keys, nodes, resultsToOut)
	read := followCommitted(t, results)
	testchain.Await(t, func() bool { return len(read()) > 0 })
	assert.Contains(t, string(read()[0].Value), `"s":6`)
}

func TestAKeyGroupStopsReadingWhileItsSinkIsAway(t *testing.T) {
	t.Parallel()
	const count, rowBytes = 72, 500_000
	kafka := testserver.Kafka(t)
	topic, server := kafka.NewTopic(t, 1).Name, newRecordingServer(t, http.StatusServiceUnavailable)
	writeRows(t, kafka, topic, 0, slices.Repeat([]string{fmt.Sprintf(`{"v":"%s"}`, strings.Repeat("x", rowBytes))}, count)...)
	nodes := `{"id": "q", "type": "x/streamTransform", "configuration": {"sql": "SELECT v FROM a"}},` + server.node("out")
	chain := startMember(t, topic, testchain.Keys{"keyGroups": 1}, nodes, `{"fromId": "q", "type": "Success", "toId": "out"}`)
	testchain.Await(t, func() bool { return weir.Sources(chain)[0].Messages*rowBytes >= 8<<20 })
	assert.Never(t, func() bool { return weir.Sources(chain)[0].Messages == count }, 1500*time.Millisecond, 100*time.Millisecond)
	assert.Positive(t, weir.Metrics(chain)[0].Cluster.KeyGroups[0].Lag)

	server.mu.Lock()
	server.status = http.StatusOK
	server.mu.Unlock()
	assert.Len(t, server.await(t, &server.taken, count), count)
}
