package main

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTopicsExampleFlushesSubscribersLast(t *testing.T) {
	const topics = projectRoot + "/examples/topics/"
	got := weir(t, "run", topics+"clean.json", topics+"peaks.json", topics+"boiler.json", "--input", projectRoot+"/examples/file/readings.csv")
	assert.Equal(t, exitOK, got.code)
	assert.Empty(t, got.stderr)
	printed := selected(t, got.stdout)
	assert.Len(t, printed, 11+3)
	assert.Equal(t, []string{`{"peak":10,"topic":"clean/chiller"}`, `{"peak":95,"topic":"clean/boiler"}`, `{"readings":6}`}, slices.Sorted(slices.Values(printed[11:])))
}
