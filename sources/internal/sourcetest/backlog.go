package sourcetest

import (
	"encoding/json"
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
)

// Windowing returns the setup with a first node that counts rows in each minute of the field n, read as seconds.
// The test must import its type.
func (s Setup) Windowing() Setup {
	s.Nodes = []testchain.Node{{Type: "x/streamAggregator", Relation: "stream_event", Keys: Keys{
		"sql": "SELECT count(*) AS n FROM stream GROUP BY TumblingWindow('1m') WITH (TIMESTAMP='n', TIMEUNIT='s')",
	}}}
	return s
}

// Seconds returns the rows of so many minutes for [Setup.Windowing], and one at the start of the next.
func Seconds(minutes int) (rows []string) {
	for n := range 60*minutes + 1 {
		rows = append(rows, fmt.Sprintf(`{"n":%d}`, n))
	}
	return rows
}

// AssertWholeMinutes checks that the node of [Setup.Windowing] has counted all [Seconds] from each of the partitions.
// The last minute closes only once the node has heard that the source has caught up.
func (c *Chain) AssertWholeMinutes(minutes, partitions int) {
	c.tb.Helper()
	var counts []int
	testchain.Await(c.tb, func() bool {
		counts = nil
		for _, m := range c.Taken() {
			var results []struct{ N int }
			require.NoError(c.tb, json.Unmarshal([]byte(m.Data), &results))
			for _, result := range results {
				counts = append(counts, result.N)
			}
		}
		return len(counts) >= minutes
	}, "the results of %d minutes; %v", minutes, story{c})
	for minute, count := range counts {
		require.Equal(c.tb, 60*partitions, count, "minute %d", minute)
	}
	assert.Empty(c.tb, c.Failures())
}
