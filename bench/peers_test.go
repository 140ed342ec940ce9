package bench

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rulego/streamsql"
	"github.com/rulego/streamsql/logger"
	streamtypes "github.com/rulego/streamsql/types"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

const (
	devices   = 1000
	firstTime = 1735689600000 // 2025, in milliseconds
)

// reading returns about 150 bytes with nine fields. Each device reports once a second.
func reading(random *rand.Rand, i, devices int) []byte {
	return fmt.Appendf(nil, `{"deviceId":"dev-%04d","site":"site-%d","ts":%d,"temperature":%.2f,"humidity":%.1f,"pressure":%.1f,"battery":%d,"status":%q,"online":%t}`,
		i%devices, i%devices%7, firstTime+int64(i)*1000/int64(devices), 15+20*random.Float64(), 30+40*random.Float64(), 990+40*random.Float64(),
		random.IntN(100), []string{"ok", "ok", "warn", "fault"}[random.IntN(4)], random.IntN(10) > 0)
}

func readings(count, devices int) [][]byte {
	random, rows := rand.New(rand.NewPCG(1, 1)), make([][]byte, count)
	for i := range rows {
		rows[i] = reading(random, i, devices)
	}
	return rows
}

// peer runs one query from JSON bytes to JSON bytes.
type peer interface {
	push(row []byte)
	// await returns once the sink has had that many results.
	await(results int)
	stop()
}

type weirPeer struct {
	pipeline *engine.Pipeline
	batch    engine.Batch
}

func startWeir(tb testing.TB, sql string, sink func([]byte)) peer {
	tb.Helper()
	query, err := engine.Compile(sql)
	require.NoError(tb, err)
	return &weirPeer{
		pipeline: query.Start(engine.Sink{
			Result: func(r engine.Result) { sink(r.JSON) },
			Reject: func(r engine.Rejection) { tb.Error(r) },
		}, engine.Limits{}),
		batch: engine.Batch{Now: time.Now(), Rows: make([]engine.Row, 1)},
	}
}

func (w *weirPeer) push(row []byte) {
	w.batch.Rows[0].JSON = row
	w.pipeline.Push(w.batch)
}

func (*weirPeer) await(int) {}
func (*weirPeer) stop()     {}

type streamSQLPeer struct {
	tb      testing.TB
	stream  *streamsql.Streamsql
	sink    func([]byte)
	mu      sync.Mutex
	results int
	more    chan struct{}
}

// startStreamSQL sets it up to block under load, where by default it would drop rows and seem faster.
func startStreamSQL(tb testing.TB, sql string, sink func([]byte)) peer {
	tb.Helper()
	config := streamtypes.DefaultPerformanceConfig()
	config.OverflowConfig.Strategy, config.OverflowConfig.BlockTimeout, config.OverflowConfig.AllowDataLoss = "block", time.Hour, false
	config.BufferConfig.ResultChannelSize = 100_000
	s := &streamSQLPeer{tb: tb, sink: sink, more: make(chan struct{}, 1)}
	s.stream = streamsql.New(streamsql.WithLogger(logger.NewDiscardLogger()), streamsql.WithCustomPerformance(config))
	require.NoError(tb, s.stream.Execute(sql))
	if s.stream.IsAggregationQuery() {
		s.stream.AddSyncSink(s.deliver)
	}
	return s
}

func (s *streamSQLPeer) deliver(results []map[string]any) {
	for _, result := range results {
		for _, unasked := range []string{"window_id", "window_start", "window_end"} {
			delete(result, unasked)
		}
		s.write(result)
	}
	s.mu.Lock()
	s.results += len(results)
	s.mu.Unlock()
	select {
	case s.more <- struct{}{}:
	default:
	}
}

func (s *streamSQLPeer) write(result map[string]any) {
	if text, err := json.Marshal(result); err != nil {
		s.tb.Error(err)
	} else {
		s.sink(text)
	}
}

func (s *streamSQLPeer) push(row []byte) {
	var decoded map[string]any
	if err := json.Unmarshal(row, &decoded); err != nil {
		s.tb.Fatal(err)
	}
	if s.stream.IsAggregationQuery() {
		s.stream.Emit(decoded)
	} else if result, err := s.stream.EmitSync(decoded); err != nil {
		s.tb.Fatal(err)
	} else if result != nil {
		s.write(result)
	}
}

func (s *streamSQLPeer) await(results int) {
	for giveUp := time.After(time.Minute); s.stream.IsAggregationQuery(); {
		s.mu.Lock()
		got := s.results
		s.mu.Unlock()
		if got >= results {
			return
		}
		select {
		case <-s.more:
		case <-giveUp:
			s.tb.Fatalf("StreamSQL gave %d of %d results", got, results)
		}
	}
}

func (s *streamSQLPeer) stop() { s.stream.Stop() }

type starter func(tb testing.TB, sql string, sink func([]byte)) peer

// resultsOf returns a peer's results in a form that ignores their order, and the last digits of floats.
func resultsOf(tb testing.TB, start starter, sql string, rows [][]byte, expected int) (results []string) {
	tb.Helper()
	var texts []string
	p := start(tb, sql, func(result []byte) { texts = append(texts, string(result)) })
	for _, row := range rows {
		p.push(row)
	}
	p.await(expected)
	p.stop()
	for _, text := range texts {
		var columns map[string]any
		require.NoError(tb, json.NewDecoder(strings.NewReader(text)).Decode(&columns))
		for name, v := range columns {
			if f, ok := v.(float64); ok {
				columns[name] = math.Round(f*1e7 + 0.123) // the offset keeps round numbers off the edge
			}
		}
		results = append(results, fmt.Sprint(columns))
	}
	slices.Sort(results)
	return results
}

// requireAgreement returns how many results both engines gave.
func requireAgreement(tb testing.TB, sql string, rows [][]byte) int {
	tb.Helper()
	ours := resultsOf(tb, startWeir, sql, rows, 0)
	require.NotEmpty(tb, ours)
	require.Equal(tb, resultsOf(tb, startStreamSQL, sql, rows, len(ours)), ours)
	return len(ours)
}
