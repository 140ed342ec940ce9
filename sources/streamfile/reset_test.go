package streamfile

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func awaitResults(t *testing.T, chain *sourcetest.Chain, want ...string) {
	t.Helper()
	testchain.Await(t, func() bool {
		figures := chain.Source()
		return len(data(chain)) >= len(want) && figures.Taken >= int64(len(want))
	}, "%d results", len(want))
	require.Equal(t, want, data(chain), chain.Log())
}

func TestASourceGoesOnWhenItsNodeIsReset(t *testing.T) {
	s := newSite(t)
	s.write("app.log", lines(1, 2))
	chain := s.count("app.log", keys{"stateVersion": 1})
	s.expectCounted(chain, 1, 2)

	s = s.crash(chain)
	s.append("app.log", lines(3, 3))
	chain = s.count("app.log", keys{"stateVersion": "7001"})
	awaitResults(t, chain, `{"n":3,"counted":1}`)

	require.NoError(t, chain.ReloadSelf(bytes.Replace(chain.DSL(), []byte(`"7001"`), []byte(`"7002"`), 1)))
	s.append("app.log", lines(4, 4))
	awaitResults(t, chain, `{"n":3,"counted":1}`, `{"n":4,"counted":1}`)
	assert.EqualValues(t, 2, chain.Source().Messages)
}
