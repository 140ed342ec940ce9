package source_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

const (
	transform  = "x/streamTransform"
	aggregator = "x/streamAggregator"
	results    = "stream_event"
)

// before returns a chain in which the source leads to a SQL node, and each of the relations from that to a recorder.
func (s *server) before(t *testing.T, nodeType string, config keys, debug bool, relations ...string) []byte {
	t.Helper()
	setup := s.setup(nil)
	setup.Nodes = []testchain.Node{{Type: nodeType, Keys: config}}
	var chain types.RuleChain
	require.NoError(t, json.Unmarshal(setup.DSL(t), &chain))
	chain.Metadata.Nodes[0].DebugMode, chain.Metadata.Connections = debug, nil
	for _, relation := range relations {
		chain.Metadata.Connections = append(chain.Metadata.Connections, types.NodeConnection{FromId: "0", ToId: "1", Type: relation})
	}
	dsl, err := json.Marshal(chain)
	require.NoError(t, err)
	return dsl
}

func load(t *testing.T, dsl []byte) *sourcetest.Chain {
	t.Helper()
	chain, err := sourcetest.LoadDSL(t, dsl, nil)
	require.NoError(t, err)
	return chain
}

// trips is a count that all rule engines share, so its test cannot be parallel.
func trips(chain *sourcetest.Chain) int64 { return chain.GetMetrics().Get().Total }

// A node in debug mode is given one message at a time, so it is the reference.
func TestOtherNodesCannotTellABundle(t *testing.T) {
	t.Parallel()
	streams := keys{"a": keys{"topic": "dev/+/a"}, "b": keys{"topic": "dev/+/b"}}
	const join = "SELECT a.n AS x, b.n AS y FROM a JOIN b WITHIN 1 HOURS ON a.k = b.k"
	for name, node := range map[string]testchain.Node{
		"filter":    {Type: transform, Keys: keys{"sql": "SELECT n, meta(topic) AS topic, meta(site) AS site FROM s WHERE n % 3 > 0"}},
		"analytic":  {Type: transform, Keys: keys{"sql": "SELECT n, lag(n) AS previous FROM s"}},
		"batch":     {Type: transform, Keys: keys{"sql": "SELECT count(*) AS n FROM s", "mode": "batch"}},
		"window":    {Type: aggregator, Keys: keys{"sql": "SELECT meta(topic) AS t, sum(n) AS n FROM s GROUP BY meta(topic), CountingWindow(2)", "queueSize": 1, "flushOn": "dev/2/c"}},
		"topics":    {Type: aggregator, Keys: keys{"sql": join, "streams": streams}},
		"metadata":  {Type: aggregator, Keys: keys{"sql": join, "streamKey": "site"}},
		"evaluated": {Type: aggregator, Keys: keys{"sql": join, "streamKey": "${int(msg.n) % 2 == 0 ? 'a' : 'b'}"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var answers, emitted [2][]string
			for i, debug := range []bool{true, false} {
				s := newServer(t)
				for n := range 120 {
					row := fmt.Sprintf(`{"n":%d,"k":%d}`, n, n/4)
					m := source.Message{Topic: fmt.Sprintf("dev/%d/%c", n%3, "abababc"[n%7])}
					m.Data = []byte([]string{row, row, row, "[" + row + ",7]", row, `{"n":`, row, "[" + row + "]", "[]", row, "[1,"}[n%11])
					if n%5 < 2 {
						m.Metadata = map[string]string{"site": "ab"[n%5 : n%5+1]}
					}
					s.put(m)
				}
				relations := []string{types.Success, types.Failure, types.False, results}
				chain := load(t, s.before(t, node.Type, node.Keys, debug, relations...))
				chain.AwaitSource(taken(120))
				weir.Flush(chain)
				for _, m := range chain.Taken() {
					// An id starts with a name for the node's run.
					if _, number, has := strings.Cut(m.Metadata["resultId"], "-"); has {
						m.Metadata["resultId"] = number
					}
					switch {
					case m.Type == results:
						var rows []keys
						require.NoError(t, json.Unmarshal([]byte(m.Data), &rows))
						for _, row := range rows {
							emitted[i] = append(emitted[i], fmt.Sprint(row["t"], row["n"], row["x"], row["y"]))
						}
					case m.Data == "[7]": // the emitter sends the rejected rows of an array
						emitted[i] = append(emitted[i], fmt.Sprint(m))
					default:
						answers[i] = append(answers[i], fmt.Sprint(m))
					}
				}
			}
			assert.Len(t, answers[1], 120)
			assert.Equal(t, answers[0], answers[1])
			assert.NotEmpty(t, emitted[1])
			assert.Equal(t, emitted[0], emitted[1])
		})
	}
}

func TestAWindowTakesABatchWithNoTripThroughTheChain(t *testing.T) {
	s := newServer(t)
	chain := load(t, s.before(t, aggregator, keys{"sql": "SELECT count(*) AS n FROM s GROUP BY CountingWindow(2048)"}, false, results))
	before := trips(chain)
	s.publish("t", numbered(0, 2*source.MaxBatch)...)
	assert.Contains(t, chain.Await(1)[0].Data, `"n":2048`)
	assert.Zero(t, trips(chain)-before)
}

func TestARefusalAfterTheFirstNodeCountsNothingTwice(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	chain := load(t, s.before(t, transform, keys{"sql": "SELECT acc_sum(n) AS total FROM s"}, false, types.Success))
	chain.Refuse("overloaded")
	s.publish("t", numbered(1, 4)...)
	chain.AwaitLog("the test refuses it")
	chain.Refuse("")
	assert.Equal(t, []string{`{"total":1}`, `{"total":3}`, `{"total":6}`}, sourcetest.Data(chain.Await(3)))
}

// flakyTable fails its lookups of key 2 so many times.
type flakyTable struct{ failures atomic.Int64 }

func (*flakyTable) Name() string { return "flaky" }

func (f *flakyTable) Lookup(key any) (map[string]any, bool) {
	if strings.Contains(fmt.Sprint(key), "2") && f.failures.Add(-1) >= 0 {
		panic("the table is away")
	}
	return map[string]any{}, true
}

func TestAFailedLookupIsNotOvertaken(t *testing.T) {
	t.Parallel()
	table := new(flakyTable)
	table.failures.Store(3)
	require.NoError(t, weir.RegisterTableSource("flaky", table))
	s := newServer(t)
	s.publish("t", numbered(0, 5)...)
	config := keys{"sql": "SELECT s.n AS n FROM s JOIN f ON s.n = f.n", "tables": []keys{{"name": "f", "source": "flaky"}}}
	chain := load(t, s.before(t, transform, config, false, types.Success))
	assert.EqualValues(t, 2, chain.AwaitSource(taken(5)).Retries)
	assert.Equal(t, numbered(0, 5), sourcetest.Data(chain.Taken()))
}

// A copy of the folder, made while a refused result holds the bundle up, is what a crash would leave.
func TestABundleThatACrashCutShortIsFinished(t *testing.T) {
	t.Parallel()
	for _, interval := range []string{"1h", "1ms"} {
		s, dir, left := newServer(t), t.TempDir(), t.TempDir()
		config := keys{
			"sql":      "SELECT meta(topic) AS t, sum(n) AS total FROM s GROUP BY meta(topic), CountingWindow(2)",
			"stateDir": dir, "queueSize": 1, "checkpointInterval": interval,
		}
		chain := load(t, s.before(t, aggregator, config, false, results))
		release := chain.Hold()
		s.put(
			source.Message{Topic: "a", Data: []byte(`{"n":1}`)}, source.Message{Topic: "b", Data: []byte(`{"n":2}`)},
			source.Message{Topic: "a", Data: []byte(`[{"n":4},{"n":8}]`)}, source.Message{Topic: "b", Data: []byte(`{"n":16}`)},
			source.Message{Topic: "a", Data: []byte(`{"n":32}`)},
		)
		testchain.Await(t, func() bool {
			saved, _ := filepath.Glob(filepath.Join(dir, "test", "0", "checkpoint*"))
			return weir.Metrics(chain)[0].QueueDepth > 0 && (interval == "1h" || len(saved) > 0 && !strings.HasSuffix(saved[0], ".tmp"))
		})
		testchain.Await(t, func() bool { return os.RemoveAll(left) == nil && os.CopyFS(left, os.DirFS(dir)) == nil })
		release()
		chain.Close()

		config["stateDir"] = left
		restarted := load(t, newServer(t).before(t, aggregator, config, false, results))
		weir.Drain(restarted)
		all := strings.Join(sourcetest.Data(restarted.Taken()), "")
		assert.Regexp(t, `^[^}]*"t":"a","total":5,[^}]*}[^}]*"t":"b","total":18,[^}]*}[^}]*"t":"a","total":40,[^}]*}]$`, all)
		assert.Empty(t, restarted.Log())
	}
}
