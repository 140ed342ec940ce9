package streaminto_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/rulego/rulego/api/types"
	rulereflect "github.com/rulego/rulego/utils/reflect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir"
	"github.com/weirsql/weir/components/streaminto"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

type keys = testchain.Keys

func into(server keys, stream string, more ...any) testchain.Node {
	configuration := maps.Clone(server)
	configuration["stream"] = stream
	for i := 0; i < len(more); i += 2 {
		configuration[more[i].(string)] = more[i+1]
	}
	return testchain.Node{Type: streaminto.Type, Keys: configuration}
}

// read returns a stream's ids, and each entry's fields and values in their order.
func read(t *testing.T, client redis.UniversalClient, stream string) (ids, entries []string) {
	t.Helper()
	reply, err := client.Do(t.Context(), "XRANGE", stream, "-", "+").Slice()
	require.NoError(t, err)
	for _, entry := range reply {
		parts := entry.([]any)
		ids, entries = append(ids, parts[0].(string)), append(entries, strings.Trim(fmt.Sprintln(parts[1].([]any)...), "\n"))
	}
	return ids, entries
}

func entriesOf(t *testing.T, client redis.UniversalClient, stream string) []string {
	t.Helper()
	_, entries := read(t, client, stream)
	return entries
}

func TestWritesEntries(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	client, at := testserver.RedisClient(t, server), testserver.RedisKeys(server)

	t.Run("a query's rows, typed and in SELECT order", func(t *testing.T) {
		chain := testchain.Start(t, testchain.Node{Type: "x/streamTransform", Keys: keys{"mode": "batch", "sql": "SELECT n, device, avg FROM flow"}}, into(at, "rows"))
		got := chain.Send(`[{"device":"p1","avg":21.5,"n":3},{"device":"p2","avg":0.25,"n":9007199254740993},{"avg":1.5,"n":-1},{"device":"","avg":2.5,"n":0}]`)
		ids, entries := read(t, client, "rows")
		require.Equal(t, []string{
			"int:n 3 text:device p1 real:avg 21.5",
			"int:n 9007199254740993 text:device p2 real:avg 0.25",
			"int:n -1 null:device (null) real:avg 1.5",
			"int:n 0 text:device  real:avg 2.5",
		}, entries)
		assert.Equal(t, types.Success, got.Relation)
		assert.Equal(t, fmt.Sprintf(`{"stream":"rows","firstId":%q,"lastId":%q,"count":4}`, ids[0], ids[3]), got.Data)
		assert.Subset(t, got.Metadata, map[string]string{"stream": "rows", "firstId": ids[0], "lastId": ids[3], "count": "4"})
	})

	t.Run("every kind of value", func(t *testing.T) {
		const row = `{"on": true, "off": false, "a:b": "x\r\n\u00e9'", "o": {"k":[1]}, "e": 1e3, "f": 2.0, "huge": 18446744073709551616, "no": null}`
		testchain.Start(t, into(at, "typed")).Send(row)
		testchain.Start(t, into(at, "plain", "fields", "plain")).Send(row)
		assert.Equal(t, []string{"int:on 1 int:off 0 text:a:b x\r\né' text:o {\"k\":[1]} real:e 1e3 real:f 2.0 real:huge 18446744073709551616 null:no (null)"}, entriesOf(t, client, "typed"))
		assert.Equal(t, []string{"on 1 off 0 a:b x\r\né' o {\"k\":[1]} e 1e3 f 2.0 huge 18446744073709551616 no (null)"}, entriesOf(t, client, "plain"))
	})

	t.Run("an empty result", func(t *testing.T) {
		got := testchain.Start(t, into(at, "empty")).Send(`[]`)
		assert.Equal(t, `{"stream":"empty","firstId":"","lastId":"","count":0}`, got.Data)
		assert.Zero(t, client.Exists(t.Context(), "empty").Val())
	})

	t.Run("maxLen", func(t *testing.T) {
		testchain.Start(t, into(at, "short", "maxLen", "2")).Send(`[{"n":1},{"n":2},{"n":3}]`)
		assert.Equal(t, []string{"int:n 2", "int:n 3"}, entriesOf(t, client, "short"))
	})

	t.Run("a template", func(t *testing.T) {
		chain := testchain.Start(t, into(at, "{${metadata.plant}}:${msg[0].kind}"))
		chain.Send(`[{"kind":"hot"}]`, "plant", "north 1")
		assert.Equal(t, []string{"text:kind hot"}, entriesOf(t, client, "{north 1}:hot"))
		assert.Equal(t, "unknown_stream", chain.Send(`[{"kind":"hot"}]`).Metadata["reason"])
		assert.Equal(t, "unknown_stream", chain.Send(`[{"n":1}]`, "plant", "north").Metadata["reason"])
		assert.Equal(t, "0", chain.Send(`[]`, "plant", "north").Metadata["count"])
	})

	t.Run("the widest row, and the longest result", func(t *testing.T) {
		chain := testchain.Start(t, into(at, "large", "maxLen", 20_000))
		assert.Equal(t, "1", chain.Send(wideRow(3900)).Metadata["count"])
		assert.Equal(t, "10000", chain.Send("[" + strings.Repeat(`{"n":1},`, 9999) + `{"n":1}]`).Metadata["count"])
		assert.EqualValues(t, 10_001, client.XLen(t.Context(), "large").Val())
	})

	t.Run("a bad row stops its whole message", func(t *testing.T) {
		chain := testchain.Start(t, into(at, "bad"))
		for data, reason := range map[string]string{
			``: "malformed", `{`: "malformed", `7`: "malformed", `[{"n":1},`: "malformed", `[{"n":1},7]`: "malformed", `[{"n":1},{}]`: "malformed",
			"{\"n\":\"\xff\"}": "malformed", `[{"n":1},` + wideRow(3901) + `]`: "too_large",
		} {
			got := chain.Send(data)
			assert.Equal(t, []string{types.Failure, reason, data}, []string{got.Relation, got.Metadata["reason"], got.Data})
		}
		assert.Empty(t, entriesOf(t, client, "bad"))
	})

	t.Run("what Redis refuses is not half written", func(t *testing.T) {
		require.NoError(t, client.Set(t.Context(), "text", "x", 0).Err())
		chain := testchain.Start(t, into(at, "text"))
		got := chain.Send(`{"n":1}`, "resultId", "r-1")
		assert.Equal(t, "storage", got.Metadata["reason"])
		assert.Contains(t, got.Metadata["errorMsg"], "WRONGTYPE")
		require.NoError(t, client.Del(t.Context(), "text").Err())
		assert.Equal(t, "1", chain.Send(`{"n":1}`, "resultId", "r-1").Metadata["count"])
		assert.Len(t, entriesOf(t, client, "text"), 1)

		require.NoError(t, client.Do(t.Context(), "ACL", "SETUSER", "narrow", "on", ">word", "~*", "+@all", "-hset").Err())
		got = testchain.Start(t, into(keys{"url": "redis://narrow:word@" + server.Address}, "denied")).Send(`{"n":1}`)
		assert.Equal(t, "storage", got.Metadata["reason"])
		assert.Empty(t, entriesOf(t, client, "denied"))
	})

	t.Run("a result is written once", func(t *testing.T) {
		const rows = `[{"n":1},{"n":2}]`
		chain := testchain.Start(t, into(at, "once"))
		first := chain.Send(rows, "resultId", "r-1")
		chain.Send(rows, "resultId", "r-2")
		assert.Equal(t, first.Data, testchain.Start(t, into(at, "once")).Send(rows, "resultId", "r-1").Data)
		assert.Len(t, entriesOf(t, client, "once"), 4)

		chain.Send(`{"n":3}`, "resultId", "r-1") // another part of a result that was split
		chain.Send(rows)
		chain.Send(rows)
		assert.Len(t, entriesOf(t, client, "once"), 9)
		assert.EqualValues(t, 4, client.HLen(t.Context(), "{once}:weir:receipts").Val(), "messages with no resultId share a mark")
	})

	t.Run("a receipt of an earlier release counts", func(t *testing.T) {
		require.NoError(t, client.HSet(t.Context(), "{old}:weir:receipts", "7Pdw7zUZurVRGtnv3at_pUdn", "0 5-0 5-1").Err())
		got := testchain.Start(t, into(at, "old")).Send(`[{"n":1},{"n":2}]`, "resultId", "r-1")
		assert.Equal(t, `{"stream":"old","firstId":"5-0","lastId":"5-1","count":2}`, got.Data)
		assert.Empty(t, entriesOf(t, client, "old"))
	})

	t.Run("the memory of results is bounded", func(t *testing.T) {
		const receipts, ages = "{bounded}:weir:receipts", "{bounded}:weir:ages"
		remember := func(count int, age float64) {
			var members []redis.Z
			var fields []string
			for i := range count {
				members, fields = append(members, redis.Z{Score: age, Member: i}), append(fields, fmt.Sprint(i), "0 1-1 1-1")
			}
			require.NoError(t, client.ZAdd(t.Context(), ages, members...).Err())
			require.NoError(t, client.HSet(t.Context(), receipts, fields).Err())
		}
		chain := testchain.Start(t, into(at, "bounded"))
		remember(5, 1)
		chain.Send(`{"n":1}`, "resultId", "r-1")
		assert.EqualValues(t, 1, client.HLen(t.Context(), receipts).Val())

		remember(9999, 8e15) // from before the server's clock stepped back
		chain.Send(`{"n":2}`, "resultId", "r-2")
		chain.Send(`{"n":2}`, "resultId", "r-2")
		assert.EqualValues(t, 10_000, client.HLen(t.Context(), receipts).Val())
		assert.EqualValues(t, 10_000, client.ZCard(t.Context(), ages).Val())
		assert.Positive(t, client.TTL(t.Context(), receipts).Val())
		assert.Len(t, entriesOf(t, client, "bounded"), 2)
	})
}

func wideRow(columns int) string {
	row := map[string]int{}
	for i := range columns {
		row[fmt.Sprint("c", i)] = i
	}
	text, _ := json.Marshal(row)
	return string(text)
}

func TestRefusesBadConfiguration(t *testing.T) {
	const secret = "s3cret"
	good := keys{"url": "redis://:" + secret + "@127.0.0.1:1"}
	for _, c := range []struct {
		node testchain.Node
		want string
	}{
		{into(keys{}, "s"), "give either url"},
		{into(good, "s", "urls", []string{"redis://127.0.0.1:1"}), "give either url"},
		{into(good, ""), "stream is required"},
		{into(good, "${msg.a"), "a ${ with no }"},
		{into(good, "s", "maxLen", -1), "maxLen cannot be negative"},
		{into(good, "s", "batchSize", 10_001), "at most 10000"},
		{into(good, "s", "fields", "bare"), "must be typed or plain"},
		{into(good, "s", "timeout", "soon"), "positive duration"},
		{into(good, "s", "caFile", "ca.pem"), "need a connection with TLS"},
		{into(keys{"url": "rediss://127.0.0.1:1"}, "s", "caFile", "node.go"), "holds no PEM certificate"},
		{into(keys{"url": "rediss://127.0.0.1:1"}, "s", "certFile", "node.go"), "go together"},
		{into(keys{"url": []any{good["url"]}}, "s"), "url must be text"},
		{into(keys{"urls": keys{"a": good["url"]}}, "s"), "urls must be a list"},
		{into(keys{"urls": []any{good["url"], "redis://127.0.0.1:2"}}, "s"), "the same scheme, user and password"},
		{into(keys{"urls": []any{"redis://127.0.0.1:1/2"}}, "s"), "no database number"},
		{into(keys{"url": "redis://127.0.0.1:1?pool_size=3"}, "s"), "and not pool_size"},
		{into(keys{"url": "127.0.0.1:1"}, "s"), "has the form"},
		{into(keys{"url": "redis://:" + secret + "/x@127.0.0.1:1"}, "s"), "percent-encoded"},
		{into(keys{"url": "redis://" + secret + "#x@127.0.0.1:1"}, "s"), "percent-encoded"},
		{into(keys{"url": "redis://" + secret + "?x@127.0.0.1:1"}, "s"), "percent-encoded"},
	} {
		_, err := testchain.Load(t, testchain.DSL(t, c.node), nil)
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), secret)
	}

	_, err := testchain.Load(t, testchain.DSL(t, into(keys{"url": "rediss://127.0.0.1:1"}, "s", "caFile", "node.go")), map[string]string{"filePathWhitelist": t.TempDir()})
	require.ErrorContains(t, err, "outside the host's filePathWhitelist")
	assert.Contains(t, testchain.Start(t, into(good, "s", "maxLength", 3)).Log(), `unknown configuration key "maxLength"`)
}

func TestFormDescribesEveryKey(t *testing.T) {
	form := rulereflect.GetComponentForm(streaminto.New())
	assert.Equal(t, "stream", form.Category)
	assert.Equal(t, []string{types.Success, types.Failure}, *form.RelationTypes)
	require.NotEmpty(t, form.Fields)
	for _, field := range form.Fields {
		assert.NotEmpty(t, field.Label, field.Name)
		assert.NotEmpty(t, field.Desc, field.Name)
	}
}
