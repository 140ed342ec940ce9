package chain

import (
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
)

type countingSource struct {
	Source
	id    string
	owner types.RuleEngine
	asked int
}

func (s *countingSource) Owner() types.RuleEngine {
	s.asked++
	return s.owner
}

func (s *countingSource) Metrics() metrics.Source { return metrics.Source{ID: s.id} }

func TestAChainsSourcesAreFoundWithoutAskingThoseOfOthers(t *testing.T) {
	running, err := rulego.NewRuleGo().New("engine", []byte(`{"ruleChain": {"id": "mine"}, "metadata": {"nodes": []}}`))
	require.NoError(t, err)
	own, loose, other := &countingSource{id: "own", owner: running}, &countingSource{id: "loose", owner: running}, &countingSource{id: "other"}
	removeOwn := AddSource(own, "mine")
	t.Cleanup(AddSource(loose, ""))
	t.Cleanup(AddSource(other, "theirs"))
	assert.Equal(t, []metrics.Source{{ID: "loose"}, {ID: "own"}}, Sources(running))
	assert.Zero(t, other.asked)

	removeOwn()
	other.owner = running
	MoveSource(own, "mine")
	MoveSource(other, "mine")
	assert.Equal(t, []metrics.Source{{ID: "loose"}, {ID: "other"}}, Sources(running))
}
