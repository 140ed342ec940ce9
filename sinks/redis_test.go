package sinks

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sinks/streamtoredis"
	"github.com/weirsql/weir/sinks/streamtoredischannel"
)

func toRedis(k keys, servers ...*testserver.Server) testchain.Node {
	maps.Copy(k, testserver.RedisKeys(servers...))
	return testchain.Node{Type: streamtoredis.Type, Keys: k}
}

// withoutWrites returns what makes the server refuse every write for now, and what ends that. Its data stay.
func withoutWrites(t *testing.T, server *testserver.Server) (takeAway, bringBack func()) {
	t.Helper()
	client := testserver.RedisClient(t, server)
	set := func(replicas string) func() {
		return func() { require.NoError(t, client.ConfigSet(t.Context(), "min-replicas-to-write", replicas).Err()) }
	}
	return set("1"), set("0")
}

func TestRowsSetAndDeleteStrings(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	client := testserver.RedisClient(t, server)
	c := testchain.Start(t, toRedis(keys{"keyField": "id", "opField": "op", "expiration": "1h"}, server))
	assert.Equal(t, `[{"v":1},{"id":3,"op":"drop"}]`, c.Send(`[{"id":"a","v":1},{"id":2},{"v":1},{"id":"a","v":2},{"id":3,"op":"drop"},{"id":2,"op":"delete"}]`).Data)
	assert.Equal(t, []any{`{"id":"a","v":2}`, nil, nil}, client.MGet(t.Context(), "a", "2", "3").Val())
	assert.Greater(t, client.TTL(t.Context(), "a").Val(), time.Minute)

	c = testchain.Start(t, toRedis(keys{"keyPerColumn": true}, server))
	require.Equal(t, types.Success, c.Send(`{"t":21.5,"name":"a\"b","on":true,"at":{"x":1}}`).Relation)
	assert.Equal(t, []any{"21.5", `a"b`, "true", `{"x":1}`}, client.MGet(t.Context(), "t", "name", "on", "at").Val())
}

func TestAListKeepsItsNewestRowsAndRefusesOnlyThoseForAnotherType(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	client := testserver.RedisClient(t, server)
	require.NoError(t, client.Set(t.Context(), "log:text", "x", 0).Err())
	c := testchain.Start(t, passing, toRedis(keys{"key": "log:${msg.d}", "type": "list", "maxLen": 3, "opField": "op", "expiration": "1h"}, server))
	c.Send(`[{"d":"a","n":1},{"d":"text"},{"d":"a","n":2},{"d":"a","n":3},{"d":"a","n":4},{"d":"a","op":"delete"}]`)
	assert.Equal(t, []string{`{"d":"a","n":3}`, `{"d":"a","n":2}`}, client.LRange(t.Context(), "log:a", 0, -1).Val())
	assert.Greater(t, client.TTL(t.Context(), "log:a").Val(), time.Minute)
	assert.Equal(t, []string{`[{"d":"text"}] WRONGTYPE the key holds something other than a list`}, deadLetters(t, c))
}

func TestAListGetsEachResultOnce(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	client := testserver.RedisClient(t, server)
	takeAway, bringBack := withoutWrites(t, server)
	checkOnce(t, toRedis(keys{"key": "ids", "type": "list"}, server), takeAway, bringBack, func() (ids []int) {
		for _, text := range slices.Backward(client.LRange(t.Context(), "ids", 0, -1).Val()) {
			var row struct{ ID int }
			require.NoError(t, json.Unmarshal([]byte(text), &row))
			ids = append(ids, row.ID)
		}
		return ids
	})
}

func TestStringsFollowALiveTable(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	client := testserver.RedisClient(t, server)
	takeAway, bringBack := withoutWrites(t, server)
	checkFollowing(t, toRedis(keys{"key": "${msg.site}:${msg.device}"}, server), takeAway, bringBack, func() (rows []string) {
		for _, key := range slices.Sorted(slices.Values(client.Keys(t.Context(), "*").Val())) {
			rows = append(rows, readingIn(t, []byte(client.Get(t.Context(), key).Val())))
		}
		return rows
	})
	_, err := testchain.Load(t, testchain.DSL(t, live(latest), toRedis(keys{"keyField": "device"}, server)), nil)
	require.ErrorContains(t, err, "would share a key")
}

func TestRowsArePublishedOnTheirChannels(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	subscription := testserver.RedisClient(t, server).PSubscribe(t.Context(), "*")
	defer subscription.Close()
	_, err := subscription.Receive(t.Context())
	require.NoError(t, err)
	c := testchain.Start(t, testchain.Node{Type: streamtoredischannel.Type, Keys: keys{"url": server.URL, "channel": "at.${msg.d}", "each": "result"}})
	assert.Equal(t, `[{}]`, c.Send(`[{"d":"a"},{"d":"b"},{},{"d":"a"}]`).Data)
	for _, want := range []string{`at.a [{"d":"a"},{"d":"a"}]`, `at.b [{"d":"b"}]`} {
		message, err := subscription.ReceiveMessage(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, message.Channel+" "+message.Payload)
	}

	c = testchain.Start(t, testchain.Node{Type: streamtoredischannel.Type, Keys: keys{"url": "redis://me:secret@" + server.Address, "channel": "a"}})
	assert.Equal(t, "storage", c.Send(`{}`).Metadata["reason"], "a wrong password does not pass for delivery")
}

func TestBadSettingsForRedisAreRefused(t *testing.T) {
	for want, k := range map[string]keys{
		"give one of key":      {"url": "redis://127.0.0.1:1", "key": "a", "keyField": "b"},
		"maxLen is for a list": {"url": "redis://127.0.0.1:1", "key": "a", "maxLen": 1},
		"at least 1ms":         {"url": "redis://127.0.0.1:1", "key": "a", "expiration": "0"},
		"in a cluster":         {"urls": []string{"redis://127.0.0.1:1"}, "key": "a", "type": "list"},
	} {
		_, err := testchain.Load(t, testchain.DSL(t, testchain.Node{Type: streamtoredis.Type, Keys: k}), nil)
		require.ErrorContains(t, err, want)
	}
}
