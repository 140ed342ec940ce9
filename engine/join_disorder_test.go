package engine_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// So many rows of one key, so far out of order, are cut into runs.
func TestShuffledRowsOfOneKeyJoinAsSortedOnesDo(t *testing.T) {
	const count, options = 3000, " WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS='1h')"
	var sorted []engine.Row
	for i := range count {
		sorted = append(sorted, engine.Row{Stream: []string{"a", "b"}[i%2], JSON: fmt.Appendf(nil, `{"id":1,"n":%d,"ts":%d}`, i, epoch.UnixMilli()-count+int64(i))})
	}
	shuffled := slices.Clone(sorted)
	rand.New(rand.NewPCG(1, 1)).Shuffle(count, func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for _, join := range []string{"JOIN b WITHIN '5ms'", "FULL JOIN b WITHIN '200ms'", "ASOF LEFT JOIN b WITHIN '1s'"} {
		query := compile(t, "SELECT a.n AS x, b.n AS y FROM a "+join+" ON a.id = b.id AND (a.n + b.n) % 97 < 3"+options)
		run := func(rows []engine.Row) (results []string) {
			sink := engine.Sink{Result: func(r engine.Result) { results = append(results, string(r.JSON)) }, Reject: func(r engine.Rejection) { t.Error(r) }}
			p := query.Start(sink, engine.Limits{})
			p.Push(engine.Batch{Now: epoch, Rows: rows[:count/2]})
			var saved bytes.Buffer
			require.NoError(t, p.Snapshot(&saved))
			p, err := query.Restore(&saved, sink, engine.Limits{})
			require.NoError(t, err)
			p.Push(engine.Batch{Now: epoch, Rows: rows[count/2:]})
			p.Flush(epoch)
			assert.Zero(t, p.StateBytes())
			slices.Sort(results)
			return results
		}
		want := run(sorted)
		require.NotEmpty(t, want)
		assert.Equal(t, want, run(shuffled), join)
	}
}
