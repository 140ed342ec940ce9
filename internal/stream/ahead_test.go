package stream

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func TestParallelismChangesNoOutcomeAndNoMessage(t *testing.T) {
	row := func(i int) string {
		return fmt.Sprintf(`{"d":%d,"ts":%d,"v":%s}`, i%7, 1_700_000_000_000+i*100, []string{"3", "0", `"x"`, "8"}[i%101%4])
	}
	var elements []string
	for i := range rowsPerPush + 500 {
		elements = append(elements, row(300+i))
	}
	messages := make([]Message, 700)
	for i := range messages {
		messages[i].Data = []byte(row(i + i/301*len(elements)))
	}
	messages[200].Data, messages[300].Data, messages[450].Data = []byte(`{"d":`), []byte("["+strings.Join(elements, ",")+"]"), []byte("[]")

	for _, sql := range []string{
		"SELECT d, 24 / v AS r, CAST(v AS INT) AS n FROM stream WHERE d > 1",
		"SELECT d, sum(v) AS v FROM stream WHERE d > 1 GROUP BY d, TumblingWindow('5s') WITH (TIMESTAMP='ts')",
	} {
		program, err := simProgram([]byte(sql))
		require.NoError(t, err)
		run := func(parallelism int) (said []string, stats engine.Stats) {
			m := newMachine(&program, engine.Limits{}, new(counters))
			m.configure(&Config{QueueSize: 3, Parallelism: parallelism})
			s := m.newStep()
			s.kind, s.time = kindBatch, time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano()
			for i := range messages {
				s.inputs = append(s.inputs, Input{Message: &messages[i]})
				s.inputs[i].parse(false)
			}
			for m.begin(s); !m.resume(); {
				m.outbox.capacity += 50
			}
			require.Len(t, s.outcomes, len(messages))
			for _, outcome := range s.outcomes {
				said = append(said, fmt.Sprint(outcome.Outlet, string(outcome.Output), outcome.Failure))
			}
			for _, queued := range m.outbox.queue {
				said = append(said, string(queued.Data))
			}
			return said, m.pipeline.Stats()
		}
		want, wantStats := run(1)
		got, stats := run(4)
		assert.Greater(t, stats.Out, int64(400))
		assert.Equal(t, want, got, sql)
		assert.Equal(t, wantStats, stats, sql)
	}
}
