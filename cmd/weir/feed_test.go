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
