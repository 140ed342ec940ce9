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
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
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

// loadCluster runs a member in a stock RuleGo host. The cluster is named after its topic.
func loadCluster(t *testing.T, server, topic, nodes, connections string) (types.RuleEngine, error) {
	t.Helper()
	id := rand.Text()
	t.Cleanup(func() { rulego.Del(id) })
	return rulego.New(id, fmt.Appendf(nil, `{"ruleChain": {"id": %q, "root": true}, "metadata": {"endpoints": [{"id": "in", "type": "endpoint/streamKafka",
		"configuration": {"server": %q, "cluster": %q}, "routers": [{"from": {"path": %[3]q}, "to": {"path": "%[1]s:q"}}]}],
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
