package streaminto

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
)

func TestAPositionKeepsItsMark(t *testing.T) {
	m := &sink.Message{
		Message: &stream.Message{Data: []byte(`{"n":1}`)},
		Arrival: stream.Position{Origin: 7, Offset: stream.Offset{Major: 2, Minor: 3}, Part: 4, Run: stream.NewRun()},
	}
	assert.Equal(t, mark{name: "-5sOE4w526jSLZktThdeMbvl"}, markOf(m))
}
