package aggregate

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Merges double the counts, so they pass 32 bits too.
func TestNarrowColumnsAgreeWithPlainAccumulators(t *testing.T) {
	x := eval.Slot(0)
	specs := func(counts, sums, extremes func() column) (all []*Spec) {
		for _, d := range []definition{
			define("", "", anything, counts, 0), define("", "", numbers, sums, total), define("", "", numbers, sums, mean),
			define("", "", ordered, extremes, lowest), define("", "", ordered, extremes, highest),
		} {
			all = append(all, &Spec{definition: d, x: x})
		}
		return all
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		env := &eval.Env{Row: make([]value.Value, 1)}
		tables := []*Table{
			NewTable(specs(newCounts, newSums, newExtremes), env, new(state.Budget)),
			NewTable(specs(columnOf[count], columnOf[sum], columnOf[extreme]), env, new(state.Budget)),
		}
		for _, table := range tables {
			table.seq = math.MaxInt32 - 20
			for range 3 {
				table.New()
			}
		}
		for range 200 {
			whole := (random.Int64() - random.Int64()) >> random.IntN(64)
			env.Row[0] = []value.Value{
				value.Int(whole), value.Int(whole % 100), value.Float(random.NormFloat64()), value.Float(float64(whole)),
				value.Span(value.Float(0.5)), value.Text("n/a"), value.Time(whole), value.Null,
			}[random.IntN(8)]
			cells, action := random.Perm(3), random.IntN(40)
			a, b, c := Cell(1+cells[0]), Cell(1+cells[1]), Cell(1+cells[2])
			var encoded [2][]byte
			for i, table := range tables {
				switch {
				case action == 0:
					table.Clear(a)
				case action < 12:
					table.Combine(a, b, c)
				case action < 24:
					table.MergeEncoded(a, table.AppendEncoded(nil, b))
				default:
					table.Read(0)
					table.Add(a, 0)
				}
				encoded[i] = table.AppendEncoded(nil, a)
			}
			require.Equal(t, encoded[1], encoded[0])
			if count := tables[0].calls[0].cells.result(nil, a); count.Int() > 1<<50 {
				break
			}
		}
		var results [2][5]value.Value
		tables[0].Results(1, results[0][:])
		tables[1].Results(1, results[1][:])
		assert.Equal(t, results[1], results[0])
	}
}
