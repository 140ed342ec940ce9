package test

import (
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

func TestAChangeOfParallelismKeepsTheState(t *testing.T) {
	counter := func(parallelism int) []node {
		return []node{sqlNode(aggregator, "SELECT count(*) AS n FROM stream GROUP BY CountingWindow(3000)", "parallelism", parallelism)}
	}
	h := start(t, counter(3))
	h.send(ids(1000))
	require.NoError(t, h.ReloadSelf(dsl(t, counter(1))))
	h.send(ids(1000))
	require.NoError(t, h.ReloadSelf(dsl(t, counter(2))))
	h.send(ids(1000))
	weir.Flush(h)
	results := h.data("stream_event")
	require.Len(t, results, 1)
	assert.Contains(t, results[0], `"n":3000`)

	_, err := load(t, dsl(t, counter(257)))
	assert.ErrorContains(t, err, "parallelism is 257, and must be from 1 to 256")
}

func TestABatchQueryOnSeveralCores(t *testing.T) {
	h := start(t, []node{sqlNode(transform, "SELECT count(DISTINCT id) AS n FROM flow", "mode", "batch", "parallelism", 4)})
	h.send(ids(5000))
	assert.Equal(t, []string{`[{"n":5000}]`}, h.data(types.Success))
}
