package engine_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// point is a row whose x is nanoseconds since 1970, a few apart, which a float cannot tell apart.
type point struct {
	id, ts int
	x      int64
	y      float64
}

// statistics is one result. IDs names the rows of its group, so the model needs to know nothing of windows.
type statistics struct {
	IDs                []int
	Top, Once          []float64
	First, Last        []int
	High               int
	Slope, Corr, Covar *float64
}

func TestStatisticsAgreeWithExactArithmetic(t *testing.T) {
	compared := 0
	for seed := range seedsOr(t, 60) {
		random := rand.New(rand.NewPCG(seed, 9))
		n := pick(random, 1, 3, 16, 17)
		sql := statisticsQuery(random, n)
		d := newDriver(t, sql, engine.Limits{}, []mode{straight, restoring, pausing, editing}[seed%4])
		var points []point
		for id := range 80 {
			p := point{id, 20 + id + id/30*40, 1735689600e9 + random.Int64N(5000), 1e9 + float64(random.IntN(40))/4}
			if !strings.Contains(sql, "OVER") {
				p.ts -= random.IntN(10)
			}
			points = append(points, p)
			d.push(fmt.Sprintf(`{"id":%d,"ts":%d,"x":%d,"y":%v}`, p.id, p.ts, p.x, p.y))
		}
		d.flush()
		for _, event := range d.events {
			var got statistics
			require.NoError(t, json.Unmarshal([]byte(strings.TrimLeft(event, "<f ")), &got), event)
			var group []point
			for _, id := range got.IDs {
				group = append(group, points[id])
			}
			requireStatistics(t, group, n, got, fmt.Sprintf("seed %d: %s: %s", seed, sql, event))
			compared++
		}
	}
	require.Greater(t, compared, 2000)
}

func statisticsQuery(random *rand.Rand, n int) string {
	calls := fmt.Sprintf(`collect(id) @ AS IDs, topk(y, %[1]d) @ AS Top, topkdistinct(y, %[1]d) @ AS Once, first_n(id, %[1]d) @ AS First, last_n(id, %[1]d) @ AS Last,
		count_if(y > 1000000005) @ AS High, regr_slope(y, x) @ AS Slope, corr(y, x) @ AS Corr, covar_samp(y, x) @ AS Covar`, n)
	if random.IntN(2) == 0 {
		frame := pick(random, "OVER ()", "OVER (ROWS 20 PRECEDING)", "OVER (RANGE '7ms' PRECEDING)")
		return "SELECT " + strings.ReplaceAll(calls, "@", frame) + " FROM s WITH (TIMESTAMP='ts')"
	}
	window := pick(random, "TumblingWindow('25ms')", "SlidingWindow('40ms', '2ms')", "SessionWindow('4ms')")
	return "SELECT " + strings.ReplaceAll(calls, "@", "") + " FROM s GROUP BY " + window + " WITH (TIMESTAMP='ts', MAXOUTOFORDERNESS='10ms')"
}

func requireStatistics(t *testing.T, group []point, n int, got statistics, place string) {
	t.Helper()
	slices.SortFunc(group, func(a, b point) int { return cmp.Or(a.ts-b.ts, a.id-b.id) })
	var ids []int
	var ys []float64
	high := 0
	for _, p := range group {
		ids, ys = append(ids, p.id), append(ys, p.y)
		if p.y > 1000000005 {
			high++
		}
	}
	slices.Sort(ys)
	slices.Reverse(ys)
	distinct, kept := slices.Compact(slices.Clone(ys)), min(n, len(group))
	require.Equal(t, []any{ys[:kept], distinct[:min(n, len(distinct))], ids[:kept], ids[len(ids)-kept:], high},
		[]any{got.Top, got.Once, got.First, got.Last, got.High}, place)

	x := func(p point) *big.Rat { return big.NewRat(p.x, 1) }
	y := func(p point) *big.Rat { return new(big.Rat).SetFloat64(p.y) }
	xx, yy, xy := exactProducts(group, x, x), exactProducts(group, y, y), exactProducts(group, x, y)
	for result, want := range map[**float64]float64{&got.Slope: xy / xx, &got.Corr: xy / math.Sqrt(xx*yy), &got.Covar: xy / float64(len(group)-1)} {
		require.Equal(t, math.IsNaN(want), *result == nil, place)
		if *result != nil {
			require.InDelta(t, want, **result, 1e-9*(1+math.Abs(want)), place)
		}
	}
}

// exactProducts returns the sum of (a − its mean) × (b − its mean), rounded only at the end.
func exactProducts(group []point, a, b func(point) *big.Rat) float64 {
	var sumA, sumB, products big.Rat
	for _, p := range group {
		sumA.Add(&sumA, a(p))
		sumB.Add(&sumB, b(p))
		products.Add(&products, new(big.Rat).Mul(a(p), b(p)))
	}
	sumA.Mul(&sumA, &sumB)
	sumA.Quo(&sumA, big.NewRat(int64(len(group)), 1))
	result, _ := products.Sub(&products, &sumA).Float64()
	return result
}
