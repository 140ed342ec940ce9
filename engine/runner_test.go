package engine_test

import (
	"bytes"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// Inside synctest.Test the clock is virtual, and starts at a midnight.

func run(t *testing.T, sql string, capacity int) (*engine.Runner, <-chan string) {
	t.Helper()
	results := make(chan string, capacity)
	runner, err := engine.Run(sql, func(r engine.Result) { results <- r.String() })
	require.NoError(t, err)
	t.Cleanup(runner.Close)
	return runner, results
}

func TestARunnerFiresByTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner, results := run(t, "SELECT count(*) AS n FROM stream GROUP BY TumblingWindow('90m')", 1)
		start := time.Now()
		for round := range time.Duration(3) {
			require.NoError(t, runner.PushJSON([]byte("[{},{}]")))
			assert.JSONEq(t, `{"n":2}`, <-results)
			assert.Equal(t, (round+1)*90*time.Minute, time.Since(start))
		}
	})
}

func TestASlowSinkIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner, results := run(t, "SELECT count(*) AS n FROM stream GROUP BY TumblingWindow('1s') WITH (TIMESTAMP='ts', IDLETIMEOUT='5s')", 0)
		go func() { assert.NoError(t, runner.PushJSON([]byte(`[{"ts":0},{"ts":1000}]`))) }()
		<-time.After(time.Hour)
		<-results
		unblocked := time.Now()
		synctest.Wait()
		require.NoError(t, runner.PushJSON([]byte(`{"ts":1001}`)))
		assert.JSONEq(t, `{"n":2}`, <-results)
		assert.Equal(t, 5*time.Second, time.Since(unblocked))
	})
}

func TestARestoredRunnerFiresWithNoInputAndDoesNotCountDowntime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const sql = "SELECT count(*) AS n FROM stream GROUP BY TumblingWindow('1s') WITH (TIMESTAMP='ts', IDLETIMEOUT='5s')"
		runner, stale := run(t, sql, 1)
		require.NoError(t, runner.PushMap(map[string]any{"ts": 0}))
		runner.Close()
		require.ErrorIs(t, runner.PushMap(map[string]any{}), engine.ErrClosed)
		var saved bytes.Buffer
		require.NoError(t, runner.Snapshot(&saved))
		<-time.After(time.Hour)
		assert.Empty(t, stale)

		fired, restarted := make(chan time.Time), time.Now()
		pipeline, err := compile(t, sql).Restore(&saved, engine.Sink{Result: func(engine.Result) { fired <- time.Now() }}, engine.Limits{})
		require.NoError(t, err)
		defer engine.NewRunner(pipeline).Close()
		assert.Equal(t, 5*time.Second, (<-fired).Sub(restarted))
	})
}

func TestARunnerTakesRowsFromManyGoroutines(t *testing.T) {
	runner, results := run(t, "SELECT sum(v) AS s FROM stream GROUP BY CountingWindow(4000)", 1)
	var pushers sync.WaitGroup
	for range 4 {
		pushers.Go(func() {
			for range 1000 {
				assert.NoError(t, runner.PushMap(map[string]any{"v": 2}))
			}
		})
	}
	pushers.Wait()
	assert.JSONEq(t, `{"s":8000}`, <-results)
	assert.EqualValues(t, 4000, runner.Stats().Used)
}

func TestPushReturnsEachRejection(t *testing.T) {
	runner, results := run(t, "SELECT v FROM stream", 2)
	message := []byte(`[{"v":1}, 7, {"v":2}, "x"]`)
	err := runner.PushJSON(message)
	clear(message)
	var rows []string
	for _, one := range err.(interface{ Unwrap() []error }).Unwrap() {
		var rejection engine.Rejection
		require.ErrorAs(t, one, &rejection)
		rows = append(rows, fmt.Sprint(rejection.Index, " ", string(rejection.Row)))
	}
	assert.Equal(t, []string{"1 7", `3 "x"`}, rows)
	assert.Len(t, results, 2)

	require.ErrorContains(t, runner.PushJSON([]byte(`[{"v":1},`)), "malformed: invalid JSON")
	require.NoError(t, runner.PushJSON([]byte(" [ ] ")))
	assert.Equal(t, map[engine.Reason]int64{engine.ReasonMalformed: 3}, runner.Stats().Rejected)
}

type slowWriter struct{}

func (slowWriter) Write(b []byte) (int, error) {
	<-time.After(15 * time.Second)
	return len(b), nil
}

func TestASlowSnapshotIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner, _ := run(t, "SELECT count(*) FROM stream GROUP BY TumblingWindow('1h') WITH (TIMESTAMP='ts', IDLETIMEOUT='5s')", 1)
		require.NoError(t, runner.PushJSON([]byte(`{"ts":3599000}`)))
		require.NoError(t, runner.Snapshot(slowWriter{}))
		require.NoError(t, runner.PushJSON([]byte(`{"ts":3599001}`)))
	})
}
