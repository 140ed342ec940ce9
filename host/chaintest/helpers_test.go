package chaintest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir/all"
	"github.com/weirsql/weir/host"
)

// chainOf returns the JSON of the chain c. Each link is written "from relation to".
func chainOf(endpoints, nodes string, links ...string) string {
	var connections []string
	for _, link := range links {
		words := strings.Fields(link)
		connections = append(connections, fmt.Sprintf(`{"fromId": %q, "type": %q, "toId": %q}`, words[0], words[1], words[2]))
	}
	return fmt.Sprintf(`{"ruleChain": {"id": "c", "root": true}, "metadata": {"endpoints": [%s], "nodes": [%s], "connections": [%s]}}`,
		endpoints, nodes, strings.Join(connections, ","))
}

func transform(sql string) string {
	return fmt.Sprintf(`{"id": "q", "type": "x/streamTransform", "configuration": {"sql": %q}}`, sql)
}

func aggregator(id, sql string) string {
	return fmt.Sprintf(`{"id": %q, "type": "x/streamAggregator", "configuration": {"sql": %q}}`, id, sql)
}

var passAll = chainOf("", transform("SELECT * FROM stream"))

func playWith(t *testing.T, player Player, chain, text string) (*Report, error) {
	t.Helper()
	parsed, err := host.Parse("chain.json", []byte(chain))
	require.NoError(t, err)
	transcript, err := Read("t", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	player.Chains = append(player.Chains, parsed)
	return player.Play(t.Context(), transcript)
}

func reportOf(t *testing.T, chain, text string) *Report {
	t.Helper()
	report, err := playWith(t, Player{}, chain, text)
	require.NoError(t, err)
	return report
}

func passes(t *testing.T, chain, text string) {
	t.Helper()
	assert.Equal(t, "t: ok\n", reportOf(t, chain, text).String())
}

func isRefused(t *testing.T, chain, text, cause string) {
	t.Helper()
	_, err := playWith(t, Player{}, chain, text)
	assert.ErrorContains(t, err, cause)
}
