package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

// BenchmarkAmbiguousPattern runs patterns that take a backtracking matcher exponential time over a run of A that no B ends.
func BenchmarkAmbiguousPattern(b *testing.B) {
	for _, c := range []struct{ name, pattern, b string }{
		{"either", "(A | A)* B", "v = 0"}, {"nested", "(A*)* B", "v = 0"}, {"nested-with-history", "(A*)* B", "v < FIRST(A.v)"},
	} {
		sql := fmt.Sprintf("SELECT * FROM s MATCH_RECOGNIZE (ORDER BY ts MEASURES count(*) AS n PATTERN (%s) DEFINE A AS v > 0, B AS %s)", c.pattern, c.b)
		for _, length := range []int{400, 4000} {
			rows := make([][]byte, length)
			for i := range rows {
				rows[i] = fmt.Appendf(nil, `{"ts":%d,"v":1}`, i)
			}
			b.Run(fmt.Sprintf("%s/%d-rows", c.name, length), func(b *testing.B) {
				for b.Loop() {
					p := startWeir(b, sql, func([]byte) { b.Error("a match") })
					for _, row := range rows {
						p.push(row)
					}
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*length), "ns/row")
			})
		}
	}
}

// BenchmarkPreviousValues measures the heap of a chain in which 100,000 devices each keep a value, with default settings.
func BenchmarkPreviousValues(b *testing.B) {
	const fleet = 100_000
	for _, field := range []string{"temperature", "status"} {
		sql, err := json.Marshal("SELECT deviceId FROM stream WHERE lag(" + field + ") OVER (PARTITION BY deviceId) IS NOT NULL")
		require.NoError(b, err)
		b.Run(field, func(b *testing.B) {
			var held int64
			for b.Loop() {
				before, random := liveHeap(), rand.New(rand.NewPCG(1, 1))
				chain, err := ruleengine.NewRuleEngine("fleet", fmt.Appendf(nil,
					`{"ruleChain":{"id":"fleet"},"metadata":{"nodes":[{"id":"q","type":"x/streamTransform","configuration":{"sql":%s}}]}}`, sql))
				require.NoError(b, err)
				for i := range 2 * fleet {
					chain.OnMsgAndWait(types.NewMsgFromBytes(0, "reading", types.JSON, types.NewMetadata(), reading(random, i, fleet)))
				}
				held = liveHeap() - before
				require.EqualValues(b, fleet, weir.Metrics(chain)[0].Out, "each device had its previous value")
				chain.Stop(context.Background())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(held)/(1<<20), "MiB")
		})
	}
}
