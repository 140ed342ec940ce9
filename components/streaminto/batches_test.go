package streaminto_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

var passing = testchain.Node{Type: "x/streamTransform", Keys: keys{"sql": "SELECT * FROM stream"}}

func awaitDelivery(t *testing.T, chain *testchain.Chain) {
	t.Helper()
	testchain.Await(t, func() bool { return weir.Metrics(chain)[0].QueueDepth == 0 }, "the delivery")
}

func TestABadMessageOfABatchIsADeadLetter(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	client := testserver.RedisClient(t, server)
	require.NoError(t, client.Set(t.Context(), "text", "x", 0).Err())
	chain := testchain.Start(t, passing, into(testserver.RedisKeys(server), "${metadata.to}", "linger", "1h", "batchSize", 7))
	for n, to := range []string{"a", "a", "text", "text", "b", "", "a"} {
		chain.Send(numbered(n), "to", to)
	}
	awaitDelivery(t, chain)
	assert.Equal(t, []string{"int:n 0", "int:n 1", "int:n 6"}, entriesOf(t, client, "a"))
	assert.Equal(t, []string{"int:n 4"}, entriesOf(t, client, "b"))
	letters, err := weir.DeadLetters(chain)
	require.NoError(t, err)
	require.Len(t, letters, 3)
	assert.Regexp(t, `^{"n":2}.*WRONGTYPE`, letters[0].Message.GetData()+letters[0].Error)
	assert.Regexp(t, `^{"n":5}.*no value`, letters[2].Message.GetData()+letters[2].Error)
	figures := weir.Sinks(chain)[0]
	assert.Equal(t, []int64{4, 3, 1}, []int64{figures.Written, figures.Refused, figures.Writes})
}

func TestABatchWhoseAnswerIsLostIsWrittenOnce(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	for name, query := range map[string]testchain.Node{"with ids": windowOver("CountingWindow(1)"), "without": passing} {
		relay := testserver.NewRelay(t, server.Address)
		chain := testchain.Start(t, query, into(keys{"url": "redis://" + relay.Address}, name, "linger", "1h", "batchSize", 5))
		for n := range 10 {
			if n == 5 {
				testchain.Await(t, func() bool { return weir.Sinks(chain)[0].Written == 5 }, "the first batch")
				relay.CutAnswers(3)
			}
			chain.Send(numbered(n))
		}
		testchain.Await(t, func() bool { return weir.Sinks(chain)[0].FailedWrites > 0 }, "the lost answer")
		weir.Flush(chain)
		awaitDelivery(t, chain)
		assert.Equal(t, numberedEntries(10), firstFields(entriesOf(t, testserver.RedisClient(t, server), name)), name)
		assert.EqualValues(t, 5, weir.Sinks(chain)[0].Repeats, name)
	}
}
