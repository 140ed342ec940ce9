package bench

import (
	"encoding/json"
	"fmt"
	"math"
	"math/bits"
	"regexp"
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
	// streams take the rows in turn.
	streams []string
	turn    int
}

func startWeir(tb testing.TB, sql string, sink func([]byte)) peer {
	tb.Helper()
	var options []engine.Option
	if strings.Contains(sql, "JOIN rooms") {
		table := engine.NewTable("rooms")
		var rows []engine.Row
		for _, row := range rooms() {
			rows = append(rows, engine.Row{Map: row})
		}
		require.NoError(tb, table.Replace(slices.Values(rows)))
		options = append(options, engine.WithTable(table))
	}
	query, err := engine.Compile(sql, options...)
	require.NoError(tb, err)
	return &weirPeer{
		streams: query.Streams(),
		pipeline: query.Start(engine.Sink{
			Result: func(r engine.Result) { sink(r.JSON) },
			Reject: func(r engine.Rejection) { tb.Error(r) },
		}, engine.Limits{}),
		batch: engine.Batch{Now: time.Now(), Rows: make([]engine.Row, 1)},
	}
}

func (w *weirPeer) push(row []byte) {
	w.turn++
	if w.turn > len(w.streams) {
		w.turn = 1
	}
	w.batch.Rows[0].JSON, w.batch.Rows[0].Stream = row, w.streams[w.turn-1]
	w.pipeline.Push(w.batch)
}

func (w *weirPeer) await(int) { w.pipeline.Settle(w.batch.Now) }

func (*weirPeer) stop() {}

type streamSQLPeer struct {
	tb      testing.TB
	stream  *streamsql.Streamsql
	sink    func([]byte)
	async   bool
	mu      sync.Mutex
	results int
	more    chan struct{}
}

// startStreamSQL sets it up to block under load, where by default it would drop rows and seem faster.
func startStreamSQL(tb testing.TB, sql string, sink func([]byte)) peer {
	tb.Helper()
	if bits.UintSize == 32 && regexp.MustCompile("GLOBAL WINDOW|SessionWindow|SlidingWindow").MatchString(sql) {
		tb.Skip("StreamSQL's global, session and sliding windows panic on 32-bit machines, on a misaligned counter")
	}
	config := streamtypes.DefaultPerformanceConfig()
	config.OverflowConfig.Strategy, config.OverflowConfig.BlockTimeout, config.OverflowConfig.AllowDataLoss = "block", time.Hour, false
	config.BufferConfig.ResultChannelSize = 100_000
	s := &streamSQLPeer{tb: tb, sink: sink, more: make(chan struct{}, 1)}
	s.stream = streamsql.New(streamsql.WithLogger(logger.NewDiscardLogger()), streamsql.WithCustomPerformance(config))
	require.NoError(tb, s.stream.Execute(sql))
	if strings.Contains(sql, "JOIN rooms") {
		_, err := s.stream.RegisterTable("rooms", rooms())
		require.NoError(tb, err)
	}
	s.async = s.stream.IsAggregationQuery() || s.stream.IsCEPQuery()
	if s.async {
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
	if s.async {
		s.stream.Emit(decoded)
	} else if result, err := s.stream.EmitSync(decoded); err != nil {
		s.tb.Fatal(err)
	} else if result != nil {
		s.write(result)
	}
}

func (s *streamSQLPeer) await(results int) {
	for giveUp := time.After(2 * time.Minute); s.async; {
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
func resultsOf(tb testing.TB, start starter, sql string, rows [][]byte, expected int) []string {
	tb.Helper()
	var texts []string
	p := start(tb, sql, func(result []byte) { texts = append(texts, string(result)) })
	for _, row := range rows {
		p.push(row)
	}
	p.await(expected)
	p.stop()
	return normalized(tb, texts)
}

func normalized(tb testing.TB, texts []string) (results []string) {
	tb.Helper()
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

// requireAgreement returns Weir's results, once each of the others has given the same.
func requireAgreement(tb testing.TB, sql string, rows [][]byte, others ...starter) []string {
	tb.Helper()
	ours := resultsOf(tb, startWeir, sql, rows, 0)
	require.NotEmpty(tb, ours)
	for _, other := range others {
		requireSame(tb, ours, resultsOf(tb, other, sql, rows, len(ours)))
	}
	return ours
}

// requireSame reports the first difference alone: a diff of all would take minutes.
func requireSame(tb testing.TB, ours, theirs []string) {
	tb.Helper()
	for i := range min(len(ours), len(theirs)) {
		require.Equal(tb, ours[i], theirs[i])
	}
	require.Empty(tb, theirs[min(len(ours), len(theirs)):])
	require.Empty(tb, ours[min(len(ours), len(theirs)):])
}
