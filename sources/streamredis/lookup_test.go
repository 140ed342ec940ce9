package streamredis_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	_ "github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
	_ "github.com/weirsql/weir/tables/redis"
)

func TestLookupsBehindASource(t *testing.T) {
	t.Parallel()
	source, table := testserver.Redis(t), testserver.Redis(t)
	entries, profiles := testserver.RedisClient(t, source), testserver.RedisClient(t, table)
	for n := range 40 {
		do(t, profiles, "SET", n, fmt.Sprintf(`{"n":%d}`, n))
	}
	do(t, profiles, "SET", "broken", "not JSON")
	do(t, profiles, "RPUSH", "listed", "{}")
	do(t, profiles, "SET", "large", fmt.Sprintf(`{"n":"%050d"}`, 0))
	send := func(stream string, payloads ...string) {
		for _, payload := range payloads {
			do(t, entries, "XADD", stream, "*", "data", payload)
		}
	}
	start := func(t *testing.T, stream string) *sourcetest.Chain {
		t.Helper()
		s := setup(testserver.RedisKeys(source), stream, "group", "g", "field", "data")
		s.Nodes = []testchain.Node{{Type: "x/streamTransform", Keys: keys{"sql": "SELECT d.n FROM s JOIN d ON 1 = 1", "tables": []keys{{
			"name": "d", "source": "redis", "url": table.URL, "key": keys{"type": "expr", "expr": "n"}, "maxBytes": 40, "cacheTtl": "1h", "timeout": "1m",
		}}}}}
		return sourcetest.Start(t, s)
	}

	t.Run("a fault in the data fails its own message, once", func(t *testing.T) {
		send("faulty", `{"n":"broken"}`)
		send("faulty", numbered(0, 20)...)
		send("faulty", `{"n":"large"}`, `{"n":"listed"}`)
		send("faulty", numbered(20, 40)...)
		chain := start(t, "faulty")
		assert.Equal(t, numbered(0, 40), sourcetest.Data(chain.Await(40)))
		assert.Equal(t, []string{`{"n":"broken"}`, `{"n":"large"}`, `{"n":"listed"}`}, sourcetest.Data(chain.Failures()))
		assert.Zero(t, chain.Source().Retries)
	})

	t.Run("an outage takes no array in part", func(t *testing.T) {
		send("outage", `{"n":0}`)
		chain := start(t, "outage")
		chain.Await(1)
		table.Stop()
		do(t, entries, "EVAL", "for _, data in ipairs(ARGV) do redis.call('XADD', KEYS[1], '*', 'data', data) end return 0", 1, "outage", `{"n":0}`, `[{"n":0},{"n":1}]`)
		chain.AwaitLog("refused for now")
		table.Start()
		assert.Equal(t, []string{`{"n":0}`, `{"n":0}`, `[{"n":0},{"n":1}]`}, sourcetest.Data(chain.Await(3)))
	})
}
