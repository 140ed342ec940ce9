package streamfile

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestNoFileOfABacklogMakesAnothersRowsLate(t *testing.T) {
	for _, minutes := range []int{2, 50} { // within one batch, and over several
		t.Run("", func(t *testing.T) {
			s := newSite(t)
			for _, name := range []string{"a.jsonl", "b.jsonl", "c.jsonl"} {
				s.write(name, strings.Join(sourcetest.Seconds(minutes), "\n")+"\n")
			}
			setup := sourcetest.Setup{Type: Type, Keys: keys{"path": s.path("*.jsonl"), "follow": true}}
			sourcetest.Start(t, setup.Windowing()).AssertWholeMinutes(minutes, 3)
		})
	}
}

func TestTwoEndpointsOfOneNodeWaitForEachOther(t *testing.T) {
	const minutes = 50
	s := newSite(t)
	var definition types.RuleChain
	var endpoints []*types.EndpointDsl
	for _, name := range []string{"a", "b"} {
		s.write(name, strings.Join(sourcetest.Seconds(minutes), "\n")+"\n")
		setup := sourcetest.Setup{Type: Type, Keys: keys{"path": s.path(name), "follow": true}}
		definition = types.RuleChain{}
		require.NoError(t, json.Unmarshal(setup.Windowing().DSL(t), &definition))
		definition.Metadata.Endpoints[0].Id = name
		endpoints = append(endpoints, definition.Metadata.Endpoints[0])
	}
	definition.Metadata.Endpoints = endpoints
	dsl, err := json.Marshal(definition)
	require.NoError(t, err)
	chain, err := sourcetest.LoadDSL(t, dsl, nil)
	require.NoError(t, err)
	chain.AssertWholeMinutes(minutes, 2)
}

func TestASourceThatIsReplacedInABacklogMakesNoRowLate(t *testing.T) {
	const minutes = 500
	s := newSite(t)
	for _, name := range []string{"a.jsonl", "b.jsonl"} {
		s.write(name, strings.Join(sourcetest.Seconds(minutes), "\n")+"\n")
	}
	setup := sourcetest.Setup{Type: Type, Keys: keys{"path": s.path("*.jsonl"), "follow": true, "stateDir": s.stateDir}}.Windowing()
	chain := sourcetest.Start(t, setup)
	chain.AwaitSource(func(figures metrics.Source) bool { return figures.Taken > 0 })
	setup.Keys["pollInterval"] = "5ms"
	chain.Replace(setup)
	chain.AssertWholeMinutes(minutes, 2)
}
