package streamsimulator

import (
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

type keys = sourcetest.Keys

func run(t *testing.T, config keys) []sourcetest.Message {
	t.Helper()
	chain := sourcetest.Start(t, sourcetest.Setup{Type: Type, Keys: config})
	require.NoError(t, chain.AwaitSource(sourcetest.Finished).Fault)
	assert.Empty(t, chain.Log())
	return chain.Taken()
}

func TestGivenRows(t *testing.T) {
	rows := []any{keys{"a": 1}, "not JSON", []any{keys{"a": 2}}}
	once := []string{`{"a":1}`, "not JSON", `[{"a":2}]`}
	assert.Equal(t, once, sourcetest.Data(run(t, keys{"rows": rows, "rate": 0, "loop": false})))

	looped := run(t, keys{"rows": rows, "rate": 0, "count": 5, "topic": "plant/a"})
	assert.Equal(t, append(once, once[:2]...), sourcetest.Data(looped))
	assert.Equal(t, sourcetest.Message{Type: "plant/a", Data: `{"a":1}`, DataType: "JSON", Metadata: map[string]string{"topic": "plant/a"}}, looped[0])
}

func TestRandomDevicesFollowTheSeed(t *testing.T) {
	levels := func(seed int) (levels []float64) {
		config := keys{"rate": 0, "count": 300, "devices": 3, "seed": seed, "topic": "dev/{device}", "fields": keys{"level": []any{-0.01, 0.01}}}
		for i, m := range run(t, config) {
			var row struct {
				DeviceID string
				TS       int64
				Level    float64
			}
			require.NoError(t, json.Unmarshal([]byte(m.Data), &row))
			assert.Equal(t, []string{"d1", "d2", "d3"}[i%3], row.DeviceID)
			assert.Equal(t, "dev/"+row.DeviceID, m.Metadata["topic"])
			assert.WithinDuration(t, time.Now(), time.UnixMilli(row.TS), time.Hour)
			assert.InDelta(t, 0, row.Level, 0.01)
			levels = append(levels, row.Level)
		}
		return levels
	}
	first := levels(7)
	require.Len(t, first, 300)
	assert.Equal(t, first, levels(7))
	assert.NotEqual(t, first, levels(8))
}

func TestKeepsItsRateAndSlowsDownWithTheChain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prepared, err := prepare(config{Rate: 50, Devices: 1}, nil)
		require.NoError(t, err)
		conn, err := prepared.Connect(t.Context(), nil)
		require.NoError(t, err)
		read := func() int {
			var batch source.Batch
			require.NoError(t, conn.Read(t.Context(), &batch))
			require.NoError(t, conn.Commit(t.Context(), batch.Len()))
			return batch.Len()
		}
		began := time.Now()
		for range 101 {
			require.Equal(t, 1, read())
		}
		assert.InDelta(t, 2, time.Since(began).Seconds(), 0.001)
		<-time.After(time.Minute)
		assert.Equal(t, 51, read(), "only the last second is made up for")
	})
}

func TestRefusals(t *testing.T) {
	for want, config := range map[string]keys{
		"rate must be":             {"rate": -1},
		"devices must be":          {"devices": 0},
		"t must be its lowest":     {"fields": keys{"t": []any{3, 1}}},
		"every row has ts":         {"fields": keys{"ts": []any{1, 2}}},
		"they cannot go with rows": {"rows": []any{"x"}, "topic": "{device}"},
	} {
		_, err := sourcetest.Load(t, sourcetest.Setup{Type: Type, Keys: config})
		assert.ErrorContains(t, err, want)
	}
}
