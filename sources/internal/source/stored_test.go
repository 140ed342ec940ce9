package source

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEditGivesAnyPositionFromAnyOther(t *testing.T) {
	texts := []string{"", `1`, `11`, `121`, `"é"`, `"è"`, `"éé"`, `"©"`, `"😀"`, `{"a":1,"b":1}`, `{"a":1}`}
	for _, old := range texts {
		for _, text := range texts {
			stored, err := json.Marshal(positionRecord{Edit: editBetween([]byte(old), []byte(text))})
			require.NoError(t, err)
			var record positionRecord
			require.NoError(t, json.Unmarshal(stored, &record))
			s := newStoredPosition("about", "id")
			s.position = []byte(old)
			require.NoError(t, s.apply(&record))
			assert.Equal(t, text, string(s.position), "from %s", old)
		}
	}
}

func TestTheHistoryCoversACheckpointThatTookLong(t *testing.T) {
	var h history
	for taken := range int64(10_000) {
		h.add(json.RawMessage("1"), map[string]node{"n": {Taken: taken}}, map[string]anchor{"n": {}})
	}
	assert.LessOrEqual(t, len(h.entries), mostHistory)
	assert.EqualValues(t, 10_000, h.covered("n", 9_999).Number)
	for _, saved := range []int64{0, 5_000, 9_900} {
		assert.Positive(t, h.covered("n", saved).Number)
		assert.LessOrEqual(t, h.covered("n", saved).Number, saved+1)
	}
}
