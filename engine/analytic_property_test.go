package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// An aggregate with OVER gives what the same aggregate gives as a batch query over the frame's rows.
// Rows that are rejected, before the call or after it, are in no frame.
func TestFramesAgreeWithABatchOfTheirRows(t *testing.T) {
	registerRanges(t)
	aggregates := strings.Split("count(*); sum(v); avg(v); min(v); max(s); first_value(s); last_value(v); nth_value(v, 2); arg_max(s, v); bool_and(v > 0); "+
		"median(v); percentile(v, 0.8); collect(v); count(DISTINCT v); sum(DISTINCT v); sum(v) FILTER (WHERE s > 'b'); replayed_range(v); mergeable_range(v)", "; ")
	for seed := range seedsOr(t, 108) {
		random := rand.New(rand.NewPCG(seed, 5))
		aggregate, unit, length := aggregates[int(seed)%len(aggregates)], pick(random, "ROWS", "RANGE", "RANGE", ""), random.IntN(9)
		frame := map[string]string{"ROWS": fmt.Sprintf("ROWS %d PRECEDING", length), "RANGE": fmt.Sprintf("RANGE '%dms' PRECEDING", length)}[unit]
		sql := fmt.Sprintf("SELECT %s OVER (PARTITION BY d ORDER BY ts %s) AS r FROM stream WHERE row_number() > 0 AND CAST(ok AS BOOLEAN)", aggregate, frame)
		d := newDriver(t, sql, engine.Limits{}, []mode{straight, restoring, editing}[random.IntN(3)])
		whole := newDriver(t, "SELECT "+aggregate+" AS r FROM stream", engine.Limits{}, straight, engine.WithBatch())
		type dated struct {
			ts   int
			text string
		}
		taken, ts := map[int][]dated{}, 0
		for range 50 {
			ts += pick(random, 0, 1, 1, 2, 3, 12)
			key, ok := random.IntN(2), pick(random, "true", "true", "true", "true", `"bad"`)
			row := dated{ts, fmt.Sprintf(`{"d":%d,"ts":%d,"v":%s,"s":"%c","ok":%s}`, key, ts, pick(random, "0", "1", "2.5", "7", "-3", "null"), 'a'+random.IntN(5), ok)}
			d.push(row.text)
			if ok != "true" {
				checkEvents(t, sql, []string{"! function bad"}, d.takeEvents())
				continue
			}
			taken[key] = append(taken[key], row)
			rows := taken[key]
			switch unit {
			case "ROWS":
				rows = rows[max(0, len(rows)-length-1):]
			case "RANGE":
				rows = rows[slices.IndexFunc(rows, func(r dated) bool { return r.ts >= ts-length }):]
			}
			for _, r := range rows {
				whole.push(r.text)
			}
			whole.flush()
			require.Equal(t, whole.takeEvents(), d.takeEvents(), "seed %d: %s", seed, sql)
		}
	}
}
