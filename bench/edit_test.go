package bench

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

// BenchmarkEdit reloads a node that has 100,000 keys and a log, with an edit that keeps them. It gives the time from
// the start of the reload until the next row is taken. It also gives the state plus all that is allocated in that
// time, as a multiple of the state: the most that the edit can need, if the collector frees nothing meanwhile.
// RuleGo itself holds input up for the first 100 ms of any reload.
func BenchmarkEdit(b *testing.B) {
	const keys = 100_000
	slidingWindow := strings.Replace(openWindow, "TumblingWindow('24h')", "SlidingWindow('24h', '12h')", 1)
	for _, edit := range []struct{ name, sql, old, new string }{
		{"having", openWindow, " WITH", " HAVING n > 1 WITH"},
		{"added-aggregate", openWindow, "AS high", "AS high, max(pressure) AS pressure"},
		{"dropped-aggregate", openWindow, "count(*) AS n, ", ""},
		{"sliding", slidingWindow, "AS high", "AS high, max(pressure) AS pressure"},
		{"session", strings.Replace(session, "'5s'", "'1h'", 1), "AS high", "AS high, max(pressure) AS pressure"},
		{"analytic", previous, "AS before", "AS before, acc_max(pressure) OVER (PARTITION BY deviceId) AS pressure"},
		{"pattern", strings.Replace(pattern, "> 25", "> 0", 1), "AS peak", "AS highest"},
	} {
		b.Run(edit.name, func(b *testing.B) {
			var longest time.Duration
			var most float64
			for b.Loop() {
				held, memory := measureEdit(b, keys, edit.sql, strings.Replace(edit.sql, edit.old, edit.new, 1))
				longest, most = max(longest, held), max(most, memory)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(longest)/float64(time.Millisecond), "held-ms")
			b.ReportMetric(most, "x-state")
		})
	}
}

func measureEdit(b *testing.B, keys int, former, next string) (held time.Duration, memory float64) {
	b.Helper()
	require.NotEqual(b, former, next)
	dir, random := b.TempDir(), rand.New(rand.NewPCG(1, 1))
	nodeOf := func(sql string) string {
		node := aggregatorOf(sql, keptIn(dir, "log", "1h")+`, "maxStateBytes": 1000000000`)
		if !strings.Contains(sql, "GROUP BY") && !strings.Contains(sql, "MATCH_RECOGNIZE") {
			return strings.Replace(node, "Aggregator", "Transform", 1)
		}
		return node
	}
	chain := relayChain(b, nodeOf(former), nil)
	empty := liveHeap()
	for i := range keys {
		sendAndWait(chain, reading(random, i, keys))
	}
	state, row := liveHeap()-empty, reading(random, keys, keys)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	require.NoError(b, chain.ReloadChild("q", fmt.Appendf(nil, `{"id": "q", %s}`, nodeOf(next))))
	sendAndWait(chain, row)
	held = time.Since(start)
	runtime.ReadMemStats(&after)

	requireAllUsed(b, chain)
	require.Equal(b, keys, weir.Metrics(chain)[0].Keys)
	chain.Stop(b.Context())
	return held, 1 + float64(after.TotalAlloc-before.TotalAlloc)/float64(state)
}
