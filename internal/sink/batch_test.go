package sink

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/internal/stream"
)

func TestEqualPiecesOfOneResultHaveTheirOwnIDs(t *testing.T) {
	piece := &stream.Message{Data: []byte(`{"v":1}`), Metadata: map[string]string{stream.KeyResultID: "r-1"}}
	idOf := func(visit int, run stream.Run) string {
		return (&Message{Message: piece, at: stream.Position{Origin: 1, Run: run}.Visit(visit)}).ID()
	}
	assert.NotEqual(t, idOf(0, 1), idOf(1, 1))
	assert.NotEqual(t, idOf(1, 1), idOf(2, 1))
	assert.Equal(t, idOf(1, 1), idOf(1, 3))
}
