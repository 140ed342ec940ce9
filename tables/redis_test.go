package tables_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

func TestRedis(t *testing.T) {
	t.Parallel()
	server := testserver.SecureRedis(t)
	b := redisBackend(t, server)
	b.answers(t)
	b.redisTypes(t, testserver.RedisClient(t, server))
	b.overNetwork(t)

	t.Run("a database that is not there", func(t *testing.T) {
		for _, dataType := range []string{"string", "list", "hash"} {
			chain := testchain.Start(t, transform(siteOfEach, with(b.table, "url", server.URL+"/99", "type", dataType)))
			assertUnanswered(t, chain.Send(p1), "DB index")
			assertUnanswered(t, chain.Send(`[{"id":"p1"},{"id":"p2"}]`), "DB index")
		}
	})
	b.survivesFaults(t)
}

func TestRedisCluster(t *testing.T) {
	t.Parallel()
	nodes := testserver.RedisCluster(t)
	client, b := testserver.RedisClient(t, nodes...), redisBackend(t, nodes...)
	holder := func(id string) *testserver.Server {
		return nodes[client.ClusterKeySlot(t.Context(), "dev:"+id).Val()*3/16384]
	}
	b.server = holder("p1")
	b.answers(t)
	b.redisTypes(t, client)

	t.Run("one node, given as a single server", func(t *testing.T) {
		other := nodes[0]
		if other == b.server {
			other = nodes[1]
		}
		table := with(b.table, "url", other.URL)
		delete(table, "urls")
		chain := testchain.Start(t, transform(siteOfEach, table))
		assertUnanswered(t, chain.Send(p1), "give it in urls")
		assertUnanswered(t, chain.Send(`[{"id":"p1"},{"id":"p1b"},{"id":"p1"}]`), "give it in urls")
	})

	elsewhere := "q"
	for holder(elsewhere) == b.server {
		elsewhere += "q"
	}
	b.put(t, elsewhere, "far")
	chain := testchain.Start(t, transform(siteOfEach, b.table))
	b.survivesFaults(t)

	b.server.Stop()
	got := chain.Send(fmt.Sprintf(`[%s,{"id":%q}]`, p1, elsewhere))
	assert.Equal(t, fmt.Sprintf(`[{"id":%q,"site":"far"}]`, elsewhere), got.Data, "the nodes that are up still answer")
	assertUnanswered(t, chain.AwaitEndings(types.Failure, 1)[0], "refused")
}

func (b backend) redisTypes(t *testing.T, client redis.UniversalClient) {
	t.Helper()
	for _, command := range [][]any{
		{"RPUSH", "list:p1", p1North, `{"id":"p1","site":"spare"}`, `{"id":"p2","site":"misfiled"}`},
		{"RPUSH", "list:p2", "not JSON"},
		{"HSET", "hash:p1", "id", "p1", "site", "north", "limit", "80", "image", "\xff"},
		{"HSET", "hash:p2", "id", "p2", "site", "\xff"},
		{"SET", "it's all", "[" + p1North + `,{"id":"p2","site":"south","serial":9007199254740993}]`},
		{"SET", "dev:marked", "\ufeff" + `{"id":"marked","site":"file"}`},
		{"HSET", "hash:keyed", "site", "north"},
		{"SET", "bare", `{"site":"east"}`},
		{"SET", "indented", "\n  " + `{"id":"other","site":"west"}`},
		{"SET", "dev:broken", `{"id":`},
		{"SET", "dev:empty", ""},
		{"RPUSH", "dev:listed", p1North},
	} {
		require.NoError(t, client.Do(t.Context(), command...).Err())
	}

	t.Run("list", func(t *testing.T) {
		chain := testchain.Start(t, transform(siteOfEach, with(b.table, "type", "list", "key", expr("concat('list:', id)"))))
		const both = p1North + `,{"id":"p1","site":"spare"}`
		assert.Equal(t, "["+both+`,{"id":"none","site":null},`+both+"]", chain.Send(`[{"id":"p1"},{"id":"none"},{"id":"p1"}]`).Data)
		assertUnanswered(t, chain.Send(`{"id":"p2"}`), "cannot be read")
	})

	t.Run("the value in ON as the key", func(t *testing.T) {
		chain := testchain.Start(t, transform(siteOfEach, with(b.table, "key", keys{"type": "on"})))
		assert.Equal(t, `[{"id":"bare","site":"east"},{"id":"indented","site":"west"},{"id":"none","site":null}]`,
			chain.Send(`[{"id":"bare"},{"id":"indented"},{"id":"none"}]`).Data)
	})

	t.Run("hash", func(t *testing.T) {
		table := with(b.table, "type", "hash", "key", expr("concat('hash:', id)"))
		chain := testchain.Start(t, transform(siteOfEach, table))
		assert.Equal(t, "["+p1North+`,{"id":"none","site":null}]`, chain.Send(`[{"id":"p1"},{"id":"none"}]`).Data)
		assertUnanswered(t, chain.Send(`{"id":"p2"}`), `the field "site" is not UTF-8`)

		chain = testchain.Start(t, transform("SELECT t - d.`limit` AS excess, d.`limit` FROM stream JOIN d ON 1 = 1 WHERE t > d.`limit`", table))
		assert.Equal(t, `[{"excess":20,"limit":"80"}]`, chain.Send(`[{"id":"p1","t":9},{"id":"p1","t":100}]`).Data)
	})

	t.Run("a field of ON that is only in the key", func(t *testing.T) {
		chain := testchain.Start(t, transform(siteOfEach, with(b.table, "type", "Hash", "key", expr("concat('hash:', id)"))))
		chain.Send(`{"id":"keyed"}`)
		assert.Contains(t, chain.Log(), `the row at the key "hash:keyed" has no id,`)

		chain = testchain.Start(t, transform(siteOfEach, b.table))
		assert.Equal(t, `{"id":"marked","site":"file"}`, chain.Send(`{"id":"marked"}`).Data)
		assert.Empty(t, chain.Log())
	})

	t.Run("a fixed key that holds an array", func(t *testing.T) {
		chain := testchain.Start(t, transform("SELECT d.site, d.serial FROM stream s JOIN d ON s.id = d.id", with(b.table, "key", keys{"type": "value", "value": "it's all"})))
		assert.Equal(t, `[{"site":"south","serial":9007199254740993},{"site":"north","serial":null}]`, chain.Send(`[{"id":"p2"},{"id":"p3"},{"id":"p1"}]`).Data)
	})

	t.Run("a bad value spoils only its own rows", func(t *testing.T) {
		for id, cause := range map[string]string{"broken": "cannot be read", "empty": "cannot be read", "listed": "WRONGTYPE"} {
			chain := testchain.Start(t, transform(siteOfEach, b.table))
			got := chain.Send(`[{"id":"` + id + `"},` + p1 + `]`)
			assert.Equal(t, []string{"[" + p1North + "]", "1"}, []string{got.Data, got.Metadata["rejectedCount"]})
			rejected := chain.AwaitEndings(types.Failure, 1)[0]
			assertUnanswered(t, rejected, cause)
			assert.Contains(t, rejected.Metadata["errorMsg"], `the key "dev:`+id+`"`)
		}
	})
}

func TestRefusesBadRedisTables(t *testing.T) {
	good := keys{"name": "d", "source": "redis", "url": "redis://:" + testserver.Password + "@" + testserver.FreeAddress(t), "key": expr("id")}
	for want, table := range map[string]keys{
		"give either url":                  with(good, "url", ""),
		"must be string, list or hash":     with(good, "type", "set"),
		`key must be {"type": "expr"`:      with(good, "key", "id"),
		"did you mean concat?":             with(good, "key", expr("concta(id)")),
		"percent-encoded":                  with(good, "url", strings.Replace(good["url"].(string), "@", "/@", 1)),
		"must be a positive duration":      with(good, "timeout", "0s"),
		"must be a duration such as 30s":   with(good, "cacheTtl", 30),
		"cacheBytes cannot be negative":    with(good, "cacheBytes", -1),
		"need a connection with TLS":       with(good, "caFile", "ca.pem"),
		"the servers of a cluster go in u": with(good, "url", []any{good["url"]}),
	} {
		assertRefused(t, transform(siteOfEach, table), want)
	}
	assertRefused(t, aggregator("SELECT d.site FROM (SELECT id FROM s GROUP BY id, TumblingWindow('1m')) w JOIN d ON w.id = d.id", good), "second node")
	assert.Contains(t, testchain.Start(t, transform(siteOfEach, with(good, "cachTtl", "1s"))).Log(), "cacheTtl")
}

func assertRefused(t *testing.T, node testchain.Node, want string) {
	t.Helper()
	_, err := testchain.Load(t, testchain.DSL(t, node), nil)
	if assert.ErrorContains(t, err, want) {
		assert.NotContains(t, err.Error(), testserver.Password)
	}
}
