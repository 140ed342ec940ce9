package source_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/testchain"
)

func TestTimeInWhichTheSourceIsAwayUsesUpNoSpan(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	config := keys{
		"sql":     "SELECT c.n AS n, a.n AS answer FROM c LEFT JOIN a WITHIN 1 SECONDS ON c.n = a.n",
		"streams": keys{"c": keys{"topic": "commands"}, "a": keys{"topic": "answers"}},
	}
	chain := load(t, s.before(t, aggregator, config, false, results))
	s.publish("commands", numbered(1, 3)...)
	chain.AwaitSource(taken(2))
	s.change(func() { s.down = true })
	// The waits between so many attempts add up to more than the span.
	chain.AwaitSource(func(figures metrics.Source) bool { return figures.Reconnects >= 5 })
	assert.Zero(t, weir.Metrics(chain)[0].Out)

	s.publish("answers", numbered(1, 2)...)
	s.change(func() { s.down = false })
	testchain.Await(t, func() bool { return len(chain.Taken()) == 2 })
	assert.Contains(t, chain.Taken()[0].Data, `"n":1,"answer":1`)
	assert.Contains(t, chain.Taken()[1].Data, `"n":2,"answer":null`)
}
