package streamredis_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
	"github.com/weirsql/weir/sources/streamredis"
)

type keys = sourcetest.Keys

// setup reads paths that are parted by spaces. more are pairs of key and value.
func setup(server keys, paths string, more ...any) sourcetest.Setup {
	configuration := keys{"maxReconnectInterval": "100ms", "timeout": "1m"}
	maps.Copy(configuration, server)
	for i := 0; i < len(more); i += 2 {
		configuration[more[i].(string)] = more[i+1]
	}
	return sourcetest.Setup{Type: streamredis.Type, Keys: configuration, Paths: strings.Fields(paths)}
}

func connected(t *testing.T, s sourcetest.Setup) *sourcetest.Chain {
	t.Helper()
	chain := sourcetest.Start(t, s)
	chain.AwaitSource(sourcetest.Connected)
	return chain
}

func numbered(from, to int) (rows []string) {
	for n := from; n < to; n++ {
		rows = append(rows, fmt.Sprintf(`{"n":%d}`, n))
	}
	return rows
}

func publish(t *testing.T, client redis.UniversalClient, channel string, payloads ...string) {
	t.Helper()
	pipeline := client.Pipeline()
	for _, payload := range payloads {
		pipeline.Publish(t.Context(), channel, payload)
	}
	_, err := pipeline.Exec(t.Context())
	require.NoError(t, err)
}

func TestChannels(t *testing.T) {
	t.Parallel()
	server := testserver.SecureRedis(t)
	client, at := testserver.RedisClient(t, server), testserver.RedisKeys(server)

	t.Run("each router gets its own channel or pattern", func(t *testing.T) {
		chain := connected(t, setup(at, "alarms plant.* plant.north"))
		publish(t, client, "other", "unheard")
		publish(t, client, "alarms", "\x00\xff not JSON")
		publish(t, client, "plant.north", "{}")
		publish(t, client, "plant.south", "")
		var got []string
		for _, m := range chain.Await(4) {
			assert.Equal(t, m.Type, m.Metadata["topic"])
			got = append(got, m.Type+" "+m.Data)
		}
		assert.Equal(t, []string{"alarms \x00\xff not JSON", "plant.north {}", "plant.north {}", "plant.south "}, got)
	})

	t.Run("a chain that refuses loses nothing, nor does a reload", func(t *testing.T) {
		chain := connected(t, setup(at, "held"))
		chain.Refuse("overloaded")
		publish(t, client, "held", numbered(0, 2500)...)
		chain.AwaitLog("refused for now")
		chain.Replace(setup(at, "held"))
		chain.Refuse("")
		assert.Equal(t, numbered(0, 2500), sourcetest.Data(chain.Await(2500)))
	})

	t.Run("an oversized message spoils no other", func(t *testing.T) {
		chain := connected(t, setup(at, "large"))
		publish(t, client, "large", "1", strings.Repeat("x", 16<<20+1), "2")
		assert.Equal(t, []string{"1", "2"}, sourcetest.Data(chain.Await(2)))
		assert.Equal(t, "too_large", chain.AwaitFailures(1)[0].Metadata["reason"])
	})

	t.Run("a stream with no group", func(t *testing.T) {
		add(t, client, "entries", 0, 1)
		connected(t, setup(at, "entries")).AwaitLog("give a group")
	})

	t.Run("what Redis refuses is a fault", func(t *testing.T) {
		require.NoError(t, client.Do(t.Context(), "ACL", "SETUSER", "narrow", "on", ">word", "resetchannels", "+@all").Err())
		for cause, url := range map[string]string{"WRONGPASS": "rediss://:mistaken@", "NOPERM": "rediss://narrow:word@"} {
			for _, group := range []string{"", "g"} {
				chain := sourcetest.Start(t, setup(at, "c", "url", url+server.Address, "group", group))
				chain.AwaitLog(cause)
				assert.NotContains(t, chain.Log(), "mistaken")
				chain.Close()
			}
		}
	})

	t.Run("a silent server", func(t *testing.T) {
		relay := testserver.NewRelay(t, server.Address)
		chain := connected(t, setup(at, "quiet", "url", strings.Replace(server.URL, server.Address, relay.Address, 1), "timeout", "300ms"))
		pongs := relay.RoundTrips() + 2
		testchain.Await(t, func() bool { return relay.RoundTrips() >= pongs }, "pings")
		relay.Silence(true)
		chain.AwaitSource(sourcetest.Away)
		relay.Silence(false)
		chain.AwaitSource(sourcetest.Connected)
	})

	server.Stop()
	chain := sourcetest.Start(t, setup(at, "c p.*"))
	for n := range 2 { // down at the start, then gone
		assert.NotContains(t, chain.AwaitSource(sourcetest.Away).Fault.Error(), testserver.Password)
		server.Start()
		chain.AwaitSource(sourcetest.Connected)
		publish(t, testserver.RedisClient(t, server), "p.1", numbered(n, n+1)...)
		assert.Equal(t, numbered(0, n+1), sourcetest.Data(chain.Await(n+1)))
		server.Stop()
	}
}

func TestCluster(t *testing.T) {
	t.Parallel()
	nodes := testserver.RedisCluster(t)
	client, at := testserver.RedisClient(t, nodes...), testserver.RedisKeys(nodes...)
	names := []string{"a", "b", "c"} // one on each node

	chain := connected(t, setup(at, "a b [c]"))
	for i, name := range names {
		publish(t, client, name, name)
		assert.Equal(t, name, chain.Await(i + 1)[i].Data)
	}

	chain = connected(t, setup(at, "a b c", "group", "g"))
	for _, name := range names {
		add(t, client, name, 0, 50)
	}
	chain.Await(150)
	nodes[0].Restart()
	client = testserver.RedisClient(t, nodes...)
	for _, name := range names {
		add(t, client, name, 50, 100)
	}
	byStream := map[string][]string{}
	for _, m := range chain.Await(300) {
		byStream[m.Type] = append(byStream[m.Type], m.Data)
	}
	assert.Equal(t, map[string][]string{"a": numbered(0, 100), "b": numbered(0, 100), "c": numbered(0, 100)}, byStream)

	sourcetest.Start(t, setup(testserver.RedisKeys(nodes[0]), "a", "group", "g")).AwaitLog("give it in urls")
}

func TestRefusesBadConfiguration(t *testing.T) {
	good := keys{"url": "redis://:" + testserver.Password + "@" + testserver.FreeAddress(t)}
	for want, s := range map[string]sourcetest.Setup{
		"give either url":            setup(nil, "c"),
		"url has a value":            setup(good, "c", "url", []any{good["url"]}),
		"needs a from.path":          setup(good, ""),
		"which need a group":         setup(good, "s", "start", "latest"),
		"must be earliest or latest": setup(good, "s", "group", "g", "start", "$"),
		"no row for an idColumn":     setup(good, "s", "group", "g", "field", "f", "idColumn", "id"),
		`claimAfter is "soon"`:       setup(good, "s", "group", "g", "claimAfter", "soon"),
	} {
		_, err := sourcetest.Load(t, s)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), testserver.Password)
	}
}
