//go:build unix

package main

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"flag"
	"fmt"
	mathrand "math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

var clusterRounds = flag.Int("cluster-rounds", 1, "how often a cluster goes through all its faults; every second time, the broker is killed")

const (
	onEventTime   = " WITH (TIMESTAMP = 'ts')"
	hourlySums    = "SELECT d, count(*) AS c, sum(v) AS s, min(n) AS n FROM a WHERE d != 'end' GROUP BY d, TumblingWindow('1h')" + onEventTime
	fleetKeyGroup = 3
)

// fleetQuery is a node of the fleet's chain. inputs names the topics, of which the first is the stream a, and a second is b.
type fleetQuery struct {
	id, nodeType, sql string
	inputs            []string
	results           *committedTopic
}

// fleet has readings in a topic that is keyed by device and in one that is not, and their answers in one with fewer partitions.
type fleet struct {
	t        *testing.T
	kafka    *testserver.KafkaBroker
	producer *kgo.Client
	topics   map[string]string
	queries  []*fleetQuery
	chain    *clusterChain
	database string
	random   *mathrand.Rand

	ts, n             int64
	readings, answers strings.Builder
}

func newFleet(t *testing.T) *fleet {
	t.Helper()
	kafka := testserver.Kafka(t)
	f := &fleet{
		t: t, kafka: kafka, producer: kafka.Client(t), chain: newClusterChain(kafka, rand.Text()),
		topics:   map[string]string{"keyed": kafka.NewTopic(t, 3).Name, "mixed": kafka.NewTopic(t, 3).Name, "answers": kafka.NewTopic(t, 2).Name},
		database: filepath.Join(t.TempDir(), "results.db"), random: mathrand.New(mathrand.NewPCG(21, 0)), ts: 1_735_689_600_000,
	}
	f.chain.endpoint["sessionTimeout"] = "3s"
	f.queries = []*fleetQuery{
		{id: "local", nodeType: aggregator, sql: hourlySums, inputs: []string{"keyed"}},
		{id: "window", nodeType: aggregator, sql: hourlySums, inputs: []string{"mixed"}},
		{
			id: "join", nodeType: "x/streamJoin", inputs: []string{"keyed", "answers"},
			sql: "SELECT a.d, a.n, b.v FROM a JOIN b WITHIN 50 MINUTES ON a.d = b.d AND a.n = b.n WHERE a.d != 'end'" + onEventTime,
		},
		{
			id: "pattern", nodeType: aggregator, inputs: []string{"mixed"},
			sql: "SELECT * FROM a MATCH_RECOGNIZE (PARTITION BY d ORDER BY ts MEASURES FIRST(L.n) AS n, count(*) AS c PATTERN (L H+ L) WITHIN '2h' DEFINE L AS v < 5, H AS v >= 5)",
		},
		{id: "live", nodeType: aggregator, sql: "SELECT d, count(*) AS c, sum(v) AS s FROM a GROUP BY d EMIT CHANGES", inputs: []string{"mixed"}},
	}
	for _, q := range f.queries {
		q.results = followCommitted(t, kafka, 2)
		keys, streams := testchain.Keys{"sql": q.sql}, testchain.Keys{}
		for i, input := range q.inputs {
			f.chain.route(f.topics[input], q.id)
			streams["ab"[i:i+1]] = testchain.Keys{"type": f.topics[input]}
		}
		keys["streams"] = streams
		f.chain.add(q.id, q.nodeType, keys)
		f.chain.add(q.id+"-out", "x/streamToKafka", testchain.Keys{"server": kafka.Address, "topic": q.results.name})
		f.chain.connect(q.id, "stream_event", q.id+"-out")
	}
	f.chain.add("table", "x/streamToSql", testchain.Keys{"driver": "sqlite", "dsn": f.database, "table": "joined", "createTable": true})
	f.chain.connect("join", "stream_event", "table")
	return f
}

// write sends readings, and the answers to those of the time before, 25 minutes of event time later. So state outlives each fault.
func (f *fleet) write() {
	const count, devices = 120, 17
	f.ts += 25 * time.Minute.Milliseconds()
	var records []*kgo.Record
	for range count {
		f.n++
		records = f.addReading(records, fmt.Sprint("d", f.n%devices), f.n)
		if earlier := f.n - count; earlier > 0 && earlier%3 == 0 {
			records = f.addAnswer(records, fmt.Sprint("d", earlier%devices), earlier)
		}
	}
	require.NoError(f.t, f.producer.ProduceSync(f.t.Context(), records...).FirstErr())
}

func (f *fleet) row(device string, n int64) []byte {
	f.ts += 1 + f.random.Int64N(50)
	return fmt.Appendf(nil, `{"d":%q,"n":%d,"v":%d,"ts":%d}`+"\n", device, n, f.random.IntN(10), f.ts)
}

func (f *fleet) addReading(records []*kgo.Record, device string, n int64) []*kgo.Record {
	row := f.row(device, n)
	f.readings.Write(row)
	return append(records,
		&kgo.Record{Topic: f.topics["keyed"], Key: []byte(device), Value: row}, &kgo.Record{Topic: f.topics["mixed"], Key: fmt.Append(nil, n), Value: row})
}

func (f *fleet) addAnswer(records []*kgo.Record, device string, n int64) []*kgo.Record {
	row := f.row(device, n)
	f.answers.Write(row)
	return append(records, &kgo.Record{Topic: f.topics["answers"], Key: fmt.Append(nil, n), Value: row})
}

// finish closes all that is open with rows far ahead, in one partition of each topic, so the others must not hold time up.
func (f *fleet) finish() {
	for i := range int64(2) {
		f.ts += 5 * time.Hour.Milliseconds()
		records := f.addAnswer(f.addReading(nil, "end", -i), "end", -i)
		require.NoError(f.t, f.producer.ProduceSync(f.t.Context(), records...).FirstErr())
	}
}

// alone returns what weir query gives for the same rows.
func (f *fleet) alone(q *fleetQuery) []string {
	args := []string{"query", q.sql, "--input", "a=" + writeFile(f.t, "a.jsonl", f.readings.String())}
	if len(q.inputs) > 1 {
		args = append(args, "--input", "b="+writeFile(f.t, "b.jsonl", f.answers.String()))
	}
	if q.id == "live" {
		args = append(args, "--final")
	}
	got := weir(f.t, args...)
	require.Equal(f.t, exitOK, got.code, got.stderr)
	rows := slices.Sorted(slices.Values(selected(f.t, got.stdout)))
	require.NotEmpty(f.t, rows, q.id)
	return rows
}

func (f *fleet) committed(q *fleetQuery) []string {
	return slices.Sorted(slices.Values(selected(f.t, q.results.lines(q.id == "live"))))
}

func (f *fleet) inTable() (rows []string) {
	db, err := sql.Open("sqlite", f.database+"?_pragma=busy_timeout(60000)")
	require.NoError(f.t, err)
	defer db.Close()
	found, err := db.QueryContext(f.t.Context(), "SELECT d, CAST(n AS INTEGER), CAST(v AS INTEGER) FROM joined")
	if err != nil {
		return nil // there is no table yet
	}
	defer found.Close()
	for found.Next() {
		var device string
		var n, v int
		require.NoError(f.t, found.Scan(&device, &n, &v))
		rows = append(rows, fmt.Sprintf(`{"d":%q,"n":%d,"v":%d}`, device, n, v))
	}
	require.NoError(f.t, found.Err())
	return slices.Sorted(slices.Values(rows))
}

func (f *fleet) awaitShares(members ...*clusterMember) {
	f.t.Helper()
	awaitShares(f.t, len(f.queries)*fleetKeyGroup, members...)
}

// writeAndThen gives the members a moment of random length, so that a fault meets them at any step of their work.
func (f *fleet) writeAndThen(fault func()) {
	f.write()
	<-time.After(time.Duration(mathrand.IntN(250)) * time.Millisecond)
	fault()
	f.write()
}

// underLoad keeps writing through a fault, so that it meets transactions as they end.
func (f *fleet) underLoad(fault func()) {
	ended := make(chan struct{})
	var writer sync.WaitGroup
	defer writer.Wait()
	defer close(ended)
	writer.Go(func() {
		for {
			select {
			case <-ended:
				return
			case <-time.After(100 * time.Millisecond):
				f.write()
			}
		}
	})
	<-time.After(time.Duration(300+mathrand.IntN(200)) * time.Millisecond)
	fault()
}

// goThroughFaults has several faults in each step, since it is the rebalances that take the time.
func (f *fleet) goThroughFaults(first, second, third *clusterMember, restart func(testing.TB, func())) {
	f.t.Log("a member is killed and loses its disk")
	f.writeAndThen(first.kill)
	first.loseDisk()
	f.awaitShares(second, third)

	f.t.Log("it comes back, one is paused past its session, and another loses its disk as it runs")
	f.writeAndThen(first.start)
	f.writeAndThen(func() { second.signal(syscall.SIGSTOP) })
	third.loseDisk()
	f.awaitShares(first, third)

	f.t.Log("the paused one goes on, and another is stopped")
	f.writeAndThen(func() { second.signal(syscall.SIGCONT) })
	f.writeAndThen(func() { first.stop() })
	f.awaitShares(second, third)

	f.t.Log("the broker restarts, and meanwhile that one comes back with its disk")
	f.underLoad(func() {
		restart(f.t, func() {
			awaitSlowly(f.t, func() bool { return strings.Contains(second.page("/healthz"), "no broker answers") }, "the outage in /healthz")
			first.start()
		})
	})
	f.awaitShares(first, second, third)
}

func checkAClusterThroughFaults(t *testing.T, program string) {
	t.Helper()
	f := newFleet(t)
	f.write()
	members := []*clusterMember{startMember(t, program, f.chain.String()), startMember(t, program, f.chain.String())}
	f.awaitShares(members...)
	f.writeAndThen(func() { members = append(members, startMember(t, program, f.chain.String())) })
	restarts := []func(testing.TB, func()){f.kafka.WhileDown, f.kafka.WhileKilled}
	for round := range *clusterRounds {
		f.goThroughFaults(members[round%3], members[(round+1)%3], members[(round+2)%3], restarts[round%2])
	}
	f.finish()

	want := map[*fleetQuery][]string{}
	for _, q := range f.queries {
		want[q] = f.alone(q)
		assert.Eventually(t, func() bool { return slices.Equal(want[q], f.committed(q)) }, 30*time.Second, 100*time.Millisecond, q.id)
	}
	joined := want[f.queries[2]]
	assert.Eventually(t, func() bool { return len(f.inTable()) >= len(joined) }, 30*time.Second, 100*time.Millisecond)
	awaitSlowly(t, func() bool { return members[0].total("cluster_lag_records") == 0 }, "no lag")
	awaitSlowly(t, func() bool {
		return !strings.Contains(members[0].page("/metrics"), `member=""`) && members[0].page("/healthz") == "ok\n"
	}, "health, and a holder of each key group")
	exchanged := func(node string) (rows int) {
		for _, m := range members {
			rows += m.total(`cluster_exchanged_rows_total{chain="c",node="` + node + `"`)
		}
		return rows
	}
	assert.Zero(t, exchanged("local"), "a topic that is keyed as the query needs")
	assert.Positive(t, exchanged("window"))
	for _, m := range members {
		m.stop()
	}
	for _, q := range f.queries {
		assert.Equal(t, want[q], f.committed(q), q.id)
	}
	assert.Equal(t, joined, f.inTable())
}

// checkEditsOfACluster has a state that is several times the broker's limit on a message.
func checkEditsOfACluster(t *testing.T, program string) {
	t.Helper()
	const devices, sql = 24, "SELECT d, count(*) AS c, length(max(blob)) AS bytes FROM a WHERE v > 0 GROUP BY d, TumblingWindow('1h')" + onEventTime
	kafka := testserver.Kafka(t)
	input, results, rejected := kafka.NewTopic(t, 2).Name, followCommitted(t, kafka, 1), followCommitted(t, kafka, 1)
	chain := newClusterChain(kafka, rand.Text())
	chain.route(input, "decode")
	chain.add("decode", "x/streamDecode", testchain.Keys{"format": "json"})
	chain.add("q", aggregator, testchain.Keys{"sql": sql})
	chain.add("copy", "x/streamTransform", testchain.Keys{"sql": "SELECT d, c, bytes FROM stream"})
	chain.add("out", "x/streamToKafka", testchain.Keys{"server": kafka.Address, "topic": results.name})
	chain.add("bad", "x/streamToKafka", testchain.Keys{"server": kafka.Address, "topic": rejected.name})
	chain.connect("decode", "Success", "q")
	chain.connect("q", "stream_event", "copy")
	chain.connect("copy", "Success", "out")
	chain.connect("q", "Failure", "bad")
	producer := kafka.Client(t)
	write := func(rows ...string) {
		var records []*kgo.Record
		for i, row := range rows {
			records = append(records, &kgo.Record{Topic: input, Key: fmt.Append(nil, i), Value: []byte(row)})
		}
		require.NoError(t, producer.ProduceSync(t.Context(), records...).FirstErr())
	}
	writeAll := func(v, blobWords int) {
		var rows []string
		for d := range devices {
			var blob strings.Builder
			for range blobWords {
				blob.WriteString(rand.Text()[:20])
			}
			rows = append(rows, fmt.Sprintf(`{"d":"d%d","v":%d,"blob":"%s","ts":1735689600000}`, d, v, cmp.Or(blob.String(), "!")))
		}
		write(rows...)
	}
	writeAll(1, 12_000)
	first, second := startMember(t, program, chain.String()), startMember(t, program, chain.String())
	awaitShares(t, 2, first, second)
	awaitSlowly(t, func() bool { return first.total("cluster_lag_records") == 0 }, "the large rows")

	stranger := startMember(t, program, strings.Replace(chain.String(), "'1h'", "'2h'", 1))
	awaitSlowly(t, func() bool { return strings.Contains(stranger.page("/healthz"), "this member does not join") }, "the refusal")
	assert.Empty(t, stranger.series("cluster_restored_ratio"))
	stranger.stop()

	edited := strings.Replace(chain.String(), `v \u003e 0`, `v \u003e 1`, 1)
	require.NotEqual(t, chain.String(), edited)
	first.setChain(edited)
	first.signal(syscall.SIGHUP)
	awaitSlowly(t, func() bool { return strings.Contains(first.log(), "1 reloaded") }, "the reload")
	writeAll(2, 0)
	second.stop()
	second.loseDisk()
	awaitShares(t, 2, first)
	second.setChain(edited)
	second.start()
	awaitShares(t, 2, first, second)
	writeAll(1, 0)
	write(`{"d":"untimed","v":2}`, `{"d":"end","v":2,"ts":1735699600000}`, `{"d":"end","v":2,"ts":1735699600001}`)

	var want []string
	for d := range devices {
		want = append(want, fmt.Sprintf(`{"bytes":240000,"c":2,"d":"d%d"}`, d))
	}
	awaitSlowly(t, func() bool {
		return strings.Count(results.lines(false), "\n") >= devices && rejected.lines(false) != ""
	}, "the results")
	assert.ElementsMatch(t, want, selected(t, results.lines(false)))
	assert.JSONEq(t, `{"d":"untimed","v":2}`, rejected.lines(false))
}

func checkTheFleetExample(t *testing.T, program string) {
	t.Helper()
	kafka, mqtt := testserver.Kafka(t), testserver.Mosquitto(t)
	readings, means := kafka.NewTopic(t, 3).Name, followCommitted(t, kafka, 1)
	local := strings.NewReplacer("127.0.0.1:9092", kafka.Address, "127.0.0.1:1883", mqtt, `"cluster": "fleet"`, `"cluster": "`+readings+`"`,
		`"topic": "readings"`, `"topic": "`+readings+`"`, `"path": "readings"`, `"path": "`+readings+`"`, `"topic": "means"`, `"topic": "`+means.name+`"`)
	gateway := startMember(t, program, local.Replace(readFile(t, examples+"fleet/gateway.json")))
	chain := local.Replace(readFile(t, examples+"fleet/fleet.json"))
	awaitShares(t, 3, startMember(t, program, chain), startMember(t, program, chain), startMember(t, program, chain))
	awaitSlowly(t, func() bool { return gateway.total("source_up") == 1 })
	publish := publisher(t, mqtt)
	publish("sensors/plant", `{"ts": "2025-03-01T08:00:10Z", "site": "north", "device": "boiler", "celsius": 70}`)
	publish("sensors/plant", `{"ts": "2025-03-01T08:00:40Z", "site": "north", "device": "dryer", "celsius": 80}`)
	publish("sensors/plant", `{"ts": "2025-03-01T08:01:10Z", "site": "south", "device": "chiller", "celsius": 5}`)
	awaitSlowly(t, func() bool { return means.lines(false) != "" })
	assert.Equal(t, []string{`{"mean":75,"readings":2,"site":"north"}`}, selected(t, means.lines(false)))
}

func TestCheckRefusesWhatAClusterCannotRun(t *testing.T) {
	window := testchain.Keys{"sql": hourlySums}
	for cause, build := range map[string]func(*clusterChain){
		"lag(v) has no PARTITION BY": func(c *clusterChain) {
			c.add("q", "x/streamTransform", testchain.Keys{"sql": "SELECT lag(v) AS l FROM a"})
		},
		"must lead to a SQL node": func(c *clusterChain) { c.add("q", "x/streamToLog", testchain.Keys{}) },
		"flushOn would reach only one member": func(c *clusterChain) {
			c.add("q", aggregator, testchain.Keys{"sql": hourlySums, "flushOn": "end"})
		},
		`node "next" comes after it and has state`: func(c *clusterChain) {
			c.add("q", aggregator, window)
			c.add("next", aggregator, testchain.Keys{"sql": perThree})
			c.connect("q", "stream_event", "next")
		},
		`not from node "other"`: func(c *clusterChain) {
			c.add("q", aggregator, window)
			c.add("other", "x/streamTransform", testchain.Keys{"sql": "SELECT * FROM a"})
			c.connect("other", "Success", "q")
		},
		"passes no input on": func(c *clusterChain) {
			c.add("q", aggregator, window)
			c.add("log", "x/streamToLog", testchain.Keys{})
			c.connect("q", "Success", "log")
		},
		"a table whose source is stream": func(c *clusterChain) {
			c.add("q", "x/streamTransform", testchain.Keys{
				"sql": "SELECT a.d, s.site FROM a JOIN sites s ON a.d = s.d", "tables": []testchain.Keys{{"name": "sites", "source": "stream", "key": "d"}},
			})
		},
		"letters, digits, hyphens": func(c *clusterChain) {
			c.add("q", aggregator, window)
			c.endpoint["cluster"] = "a b"
		},
	} {
		chain := &clusterChain{endpoint: testchain.Keys{"cluster": "fleet"}}
		chain.route("readings", "q")
		build(chain)
		got := weir(t, "check", writeFile(t, "c.json", chain.String()))
		assert.Equal(t, exitFailed, got.code, cause)
		assert.Contains(t, got.stderr, cause)
	}
}
