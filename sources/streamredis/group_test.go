package streamredis_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/streaminto"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

// add writes the entries that are read as numbered.
func add(t *testing.T, client redis.UniversalClient, stream string, from, to int) {
	t.Helper()
	pipeline := client.Pipeline()
	for n := from; n < to; n++ {
		pipeline.XAdd(t.Context(), &redis.XAddArgs{Stream: stream, Values: []any{"int:n", n}})
	}
	_, err := pipeline.Exec(t.Context())
	require.NoError(t, err)
}

func do(t *testing.T, client redis.UniversalClient, args ...any) {
	t.Helper()
	require.NoError(t, client.Do(t.Context(), args...).Err())
}

func TestStreams(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	client, at := testserver.RedisClient(t, server), testserver.RedisKeys(server)
	at["group"] = "g"
	pending := func(stream string) int64 { return client.XPending(t.Context(), stream, "g").Val().Count }

	t.Run("what x/streamInto writes", func(t *testing.T) {
		const row = `{"z":9007199254740993,"mean":-2.5e-7,"a:b":"007","site":null,"é":"x\"\n"}`
		for _, fields := range []string{"typed", "plain"} {
			testchain.Start(t, testchain.Node{Type: streaminto.Type, Keys: keys{"url": server.URL, "stream": fields, "fields": fields}}).Send("[" + row + `,{"t":"7"}]`)
		}
		chain := sourcetest.Start(t, setup(at, "plain typed"))
		got := chain.Await(4)
		assert.Equal(t, []string{row, `{"t":7}`, row, `{"t":"7"}`}, sourcetest.Data(got))
		assert.Equal(t, []string{"plain", "typed"}, []string{got[0].Type, got[3].Metadata["topic"]})
		testchain.Await(t, func() bool { return pending("plain")+pending("typed") == 0 })
	})

	t.Run("a bad entry spoils no other", func(t *testing.T) {
		do(t, client, "XADD", "mixed", "1-1", "int:n", "many")
		do(t, client, "XADD", "mixed", "1-2", "blob:b", "\xff", "text", "1 ", "int", "-", "v", "")
		do(t, client, "XADD", "mixed", "1-3", "v", "\xff")
		do(t, client, "XADD", "mixed", "1-4", "id", "7")
		chain := sourcetest.Start(t, setup(at, "mixed", "idColumn", "id"))
		assert.Equal(t, `{"b":"/w==","text":"1 ","int":"-","v":"","id":"1-2"}`, chain.Await(1)[0].Data)
		failures := chain.AwaitFailures(3)
		assert.Equal(t, `["int:n","many"]`, failures[0].Data)
		for i, cause := range []string{`1-1: the field "int:n" holds "many"`, "not UTF-8", "the name of idColumn"} {
			assert.Equal(t, "malformed", failures[i].Metadata["reason"])
			assert.Contains(t, failures[i].Metadata["errorMsg"], cause)
		}
		testchain.Await(t, func() bool { return pending("mixed") == 0 })

		chain = sourcetest.Start(t, setup(at, "mixed", "group", "bytes", "field", "v"))
		assert.Equal(t, []string{"", "\xff"}, sourcetest.Data(chain.Await(2)))
		assert.Contains(t, chain.AwaitFailures(2)[0].Metadata["errorMsg"], "no field v")
	})

	t.Run("what the chain has not taken comes first at the next start", func(t *testing.T) {
		chain := connected(t, setup(at, "resumed"))
		add(t, client, "resumed", 0, 5)
		chain.Await(5)
		chain.Refuse("lookup")
		add(t, client, "resumed", 5, 1500)
		chain.AwaitLog("refused for now")
		chain.Close()
		assert.Positive(t, pending("resumed"))
		assert.Equal(t, numbered(5, 1500), sourcetest.Data(sourcetest.Start(t, setup(at, "resumed")).Await(1495)))
	})

	t.Run("pending entries after a crash", func(t *testing.T) {
		do(t, client, "XADD", "crashed", "1-1", "trimmed", "away")
		add(t, client, "crashed", 0, 60)
		do(t, client, "XGROUP", "CREATE", "crashed", "g", "0")
		do(t, client, "XREADGROUP", "GROUP", "g", "test/in", "COUNT", 41, "STREAMS", "crashed", ">")
		do(t, client, "XREADGROUP", "GROUP", "g", "gone", "COUNT", 10, "STREAMS", "crashed", ">")
		do(t, client, "XDEL", "crashed", "1-1")
		chain := sourcetest.Start(t, setup(at, "crashed"))
		assert.Equal(t, append(numbered(0, 40), numbered(50, 60)...), sourcetest.Data(chain.Await(50)))
		assert.Contains(t, chain.AwaitFailures(1)[0].Metadata["errorMsg"], "1-1: it was trimmed or deleted")

		chain.Replace(setup(at, "crashed", "claimAfter", "1ms"))
		assert.Equal(t, numbered(40, 50), sourcetest.Data(chain.Await(60))[50:], "those of a consumer that is gone")
		testchain.Await(t, func() bool { return pending("crashed") == 0 })
	})

	t.Run("a group that starts at the latest, and is lost with its stream", func(t *testing.T) {
		add(t, client, "latest", 0, 5)
		chain := connected(t, setup(at, "latest", "start", "latest"))
		add(t, client, "latest", 5, 6)
		chain.Await(1)
		do(t, client, "EVAL", "redis.call('DEL', KEYS[1]); return redis.call('XADD', KEYS[1], '*', 'n', 6)", 1, "latest")
		assert.Equal(t, numbered(5, 7), sourcetest.Data(chain.Await(2)))
	})

	t.Run("large entries come in small pages", func(t *testing.T) {
		for range 40 {
			do(t, client, "XADD", "large", "*", "v", strings.Repeat("x", 300_000))
		}
		chain := sourcetest.Start(t, setup(at, "large", "field", "v"))
		most := int64(0)
		testchain.Await(t, func() bool {
			s := chain.Source()
			most = max(most, s.Messages-s.Taken)
			return s.Taken == 40
		})
		assert.LessOrEqual(t, most, int64(16+3))
	})

	t.Run("answers that are lost repeat and skip nothing", func(t *testing.T) {
		relay := testserver.NewRelay(t, server.Address)
		chain := connected(t, setup(at, "cut", "url", "redis://"+relay.Address))
		for round := range 6 {
			relay.CutAnswers(int64(1 + round%3))
			add(t, client, "cut", round*100, round*100+100)
			assert.Equal(t, numbered(0, round*100+100), sourcetest.Data(chain.Await(round*100+100)), fmt.Sprint("round ", round))
		}
	})

	server.Stop()
	chain := sourcetest.Start(t, setup(at, "restarted"))
	chain.AwaitSource(sourcetest.Away)
	for round := range 2 { // each time, with entries read that it cannot acknowledge
		chain.Refuse("overloaded")
		server.Start()
		retries := chain.Source().Retries
		add(t, testserver.RedisClient(t, server), "restarted", round*1000, round*1000+1000)
		testchain.Await(t, func() bool { return chain.Source().Retries > retries })
		server.Stop()
		chain.Refuse("")
		chain.AwaitSource(sourcetest.Away)
	}
	server.Start()
	assert.Equal(t, numbered(0, 2000), sourcetest.Data(chain.Await(2000)))
}
