package engine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func TestATimelineFollowsRowsIntoWindowsThatTakeThemInOrder(t *testing.T) {
	for window, want := range map[string][][]int{
		"COUNTWINDOW(2, 1)":         {{0}, {0, 1}, {1, 2}, {2}},
		"STATEWINDOW(v = 1, v = 2)": {nil, {0}, {0}, nil},
		"SLIDINGWINDOW(ss, 1)":      {{0, 1, 2, 3}, {1, 2, 3}, {2, 3}, {3}},
	} {
		query, err := engine.Compile("SELECT v FROM s GROUP BY "+window, engine.WithDialect(engine.DialectEKuiper))
		require.NoError(t, err)
		recorder := query.Record(engine.Sink{}, engine.Limits{})
		for v := range want {
			recorder.Take(epoch, engine.Row{JSON: fmt.Appendf(nil, `{"v":%d}`, v)})
		}
		timeline, err := recorder.Timeline()
		require.NoError(t, err)
		for i, row := range timeline.Rows {
			assert.Equal(t, want[i], row.Windows, "row %d of %s", i, window)
		}
		for _, result := range timeline.Results {
			require.GreaterOrEqual(t, result.Window, 0, window)
			assert.True(t, timeline.Windows[result.Window].Fired, window)
		}
	}
}

func TestTheOpenGroupsOfAStateWindowCanBeShown(t *testing.T) {
	d := newDriver(t, "SELECT k, sum(v) AS v FROM s GROUP BY k, StateWindow(v = 1, v = 0) OVER ()", engine.Limits{}, straight)
	d.push(`{"k":"a","v":1}`, `{"k":"b","v":5}`, `{"k":"a","v":2}`)
	before := d.pipeline.Stats().StateBytes
	page, err := d.pipeline.Rows(engine.RowsRequest{})
	require.NoError(t, err)
	assert.Equal(t, `[{"k":"a","v":3} {"k":"b","v":5}]`, fmt.Sprintf("%s", page.Rows))
	assert.Equal(t, before, d.pipeline.Stats().StateBytes)
}
