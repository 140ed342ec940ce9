package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/engine"
)

func TestGuardsAreSummedUp(t *testing.T) {
	var stderr strings.Builder
	noteLosses(&stderr, engine.Stats{Guards: map[engine.Guard]int64{engine.GuardWithin: 3, "unheard_of": 1}})
	what, advice := engine.GuardWithin.Describe()
	assert.Equal(t, fmt.Sprintf("weir: unheard_of: 1\nweir: %s: 3; %s\n", what, advice), stderr.String())
}

func TestAGuardLeavesTheExitCode(t *testing.T) {
	got := weirWith(t, strings.NewReader("id,v\na,1\nb,2\nc,3\n"), "query", "SELECT lag(v) OVER (PARTITION BY id) AS before FROM stream", "--max-keys", "1")
	what, _ := engine.GuardEvictedKey.Describe()
	assert.Equal(t, exitOK, got.code)
	assert.Contains(t, got.stderr, what+": 2; ")
}
