package suggest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/internal/suggest"
)

func TestNearest(t *testing.T) {
	words := []string{"FROM", "WHERE", "rand", "round", "avg", "flushOn"}
	for typed, want := range map[string]string{
		"form": "FROM", "were": "WHERE", "rond": "round", "agv": "avg", "FLUSHON": "flushOn",
		"x": "", "temperature": "",
	} {
		assert.Equal(t, want, suggest.Nearest(typed, words), typed)
	}
}
