//go:build unix

package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/sqlclient"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

// killedRun is weir, as it reads a broker's readings and writes each one as a mean.
type killedRun struct {
	t                       *testing.T
	program, broker, linger string
}

// written returns the means that a sink has written so far.
type written func() []int

// checkSinksOutliveKills kills weir again and again while it writes.
func checkSinksOutliveKills(t *testing.T, program string) {
	t.Helper()
	t.Parallel()
	const perRound = 300
	for name, test := range map[string]struct {
		start  func(killedRun) (runningExample, []written)
		linger string
		rounds int
	}{
		"SQLite and files": {killedRun.startArchive, "", 6},
		"PostgreSQL":       {killedRun.startPostgres, "", 3},
		"MySQL, lingering": {killedRun.startMySQL, "5ms", 3},
		"MQTT":             {killedRun.startMQTT, "", 3},
		"HTTP":             {killedRun.startHTTP, "", 3},
		"HTTP, lingering":  {killedRun.startHTTP, "5ms", 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := testserver.Mosquitto(t)
			run, sinks := test.start(killedRun{t, program, broker, test.linger})
			var want []int
			publisher := testserver.NewPublisher(t, broker)
			for round := range test.rounds {
				for range perRound {
					publisher.Add("sensors/x", 1, fmt.Appendf(nil, `{"device": "d%d", "celsius": %d}`, len(want)%3, len(want)))
					want = append(want, len(want))
				}
				publisher.Flush()
				testchain.Await(t, func() bool { return len(sinks[0]()) > round*perRound }, "round %d", round)
				require.NoError(t, run.process.Process.Signal(syscall.SIGKILL))
				require.Error(t, run.process.Wait())
				run = run.again()
			}
			for _, means := range sinks {
				testchain.Await(t, func() bool { return slices.Contains(means(), len(want)-1) }, "the last row")
			}
			assert.Empty(t, run.stop(syscall.SIGTERM), "what a sink has written is not printed")
			for _, means := range sinks {
				assert.Equal(t, want, means())
			}
		})
	}
}

func (r killedRun) start(nodeType string, keys testchain.Keys) runningExample {
	keys["batchSize"], keys["linger"] = 50, r.linger
	nodes := list(node("means", aggregator, "SELECT avg(celsius) AS mean FROM stream GROUP BY CountingWindow(1)"), sinkNode(r.t, nodeType, keys))
	source := fmt.Sprintf(`{"id": "mqtt", "type": "endpoint/streamMqtt", "configuration": {"server": %q}, "routers": [{"from": {"path": "sensors/#"}, "to": {"path": "c:means"}}]}`, r.broker)
	run := startProgram(r.t, r.program, "run", chainFile(r.t, "c", nodes, connection("means", "stream_event", "sink")), chainWithEndpoints(r.t, "in", source, ""))
	run.awaitLog("running")
	return run
}

// startArchive runs the example with a window for each row.
func (r killedRun) startArchive() (runningExample, []written) {
	dir := r.t.TempDir()
	run := startExample(r.t, r.program, "archive", "127.0.0.1:1883", r.broker, `"archive/`, `"`+dir+"/", "TumblingWindow('10s')", "CountingWindow(1)")
	inFiles := func() (means []int) {
		paths, _ := filepath.Glob(dir + "/*/*.jsonl")
		for _, path := range paths {
			content, _ := os.ReadFile(path)
			for line := range strings.Lines(string(content)) {
				row := struct{ Mean int }{-1} // as for a line that is still being written
				_ = json.Unmarshal([]byte(line), &row)
				means = append(means, row.Mean)
			}
		}
		slices.Sort(means)
		return means
	}
	db, err := sql.Open("sqlite", dir+"/plant.db?_pragma=busy_timeout(60000)")
	require.NoError(r.t, err)
	return run, []written{inFiles, r.inTable(db)}
}

func (r killedRun) startPostgres() (runningExample, []written) {
	return r.startSQL("postgres", testserver.Postgres(r.t))
}

func (r killedRun) startMySQL() (runningExample, []written) {
	return r.startSQL("mysql", testserver.MariaDB(r.t))
}

func (r killedRun) startSQL(driver string, server *testserver.Server) (runningExample, []written) {
	keys := testchain.Keys{"driver": driver, "dsn": server.URL, "table": "means", "createTable": true}
	config := sqlclient.Config{Driver: driver, DSN: server.URL, Connections: 1, Timeout: time.Minute, Resolve: hostpath.Resolver(nil)}
	if driver == "mysql" {
		config.TLS.CAFile, keys["caFile"] = server.Certificate.File, server.Certificate.File
	}
	client, err := sqlclient.New(config)
	require.NoError(r.t, err)
	return r.start("x/streamToSql", keys), []written{r.inTable(client.Open())}
}

func (r killedRun) inTable(db *sql.DB) written {
	r.t.Cleanup(func() { require.NoError(r.t, db.Close()) })
	return func() (means []int) {
		rows, err := db.QueryContext(r.t.Context(), "SELECT mean FROM means ORDER BY mean")
		if err != nil { // the table is still to be made
			return nil
		}
		defer rows.Close()
		for rows.Next() {
			var mean float64
			if rows.Scan(&mean) != nil {
				return nil
			}
			means = append(means, int(mean))
		}
		return means
	}
}

// arrivals are the means that a server has had, in order.
type arrivals struct {
	sync.Mutex
	means []int
	seen  map[string]bool
}

// add takes a mean unless one has come under that name before.
func (a *arrivals) add(name, text string) {
	a.Lock()
	defer a.Unlock()
	if !a.seen[name] {
		mean, _ := strconv.Atoi(text) // any other text shows as a wrong mean
		a.means, a.seen[name] = append(a.means, mean), true
	}
}

func (a *arrivals) all() []int {
	a.Lock()
	defer a.Unlock()
	return slices.Clone(a.means)
}

// startMQTT has a subscriber that drops the means which it has seen.
func (r killedRun) startMQTT() (runningExample, []written) {
	got := &arrivals{seen: map[string]bool{}}
	client := paho.NewClient(paho.NewClientOptions().AddBroker(r.broker))
	connected := client.Connect()
	connected.Wait()
	require.NoError(r.t, connected.Error())
	r.t.Cleanup(func() { client.Disconnect(0) })
	subscribed := client.Subscribe("means", 1, func(_ paho.Client, m paho.Message) { got.add(string(m.Payload()), string(m.Payload())) })
	subscribed.Wait()
	require.NoError(r.t, subscribed.Error())
	return r.start("x/streamToMqtt", testchain.Keys{"server": r.broker, "topic": "means", "template": "{{.mean}}"}), []written{got.all}
}

// startHTTP has a server that drops repeats by their Idempotency-Key. With linger, which can give a row a second key, it goes by the means.
func (r killedRun) startHTTP() (runningExample, []written) {
	got := &arrivals{seen: map[string]bool{}}
	var bodies sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil { // a kill has cut it short
			return
		}
		key := request.Header.Get("Idempotency-Key")
		first, _ := bodies.LoadOrStore(key, string(body))
		assert.Equal(r.t, first, string(body), "a key stands for one body")
		for mean := range strings.FieldsSeq(string(body)) {
			got.add(map[bool]string{true: key, false: mean}[r.linger == ""], mean)
		}
	}))
	r.t.Cleanup(server.Close)
	return r.start("x/streamToHttp", testchain.Keys{"url": server.URL, "template": "{{range .}}{{.mean}} {{end}}"}), []written{got.all}
}
