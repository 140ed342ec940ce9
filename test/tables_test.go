package test

import (
	"testing"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/rulego/streamsql/stream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

const enriched = "SELECT m.site AS site FROM stream s JOIN m ON s.id = m.id"

// withTable returns a transform that joins the table m.
func withTable(table keys, more ...any) node {
	table["name"] = "m"
	return sqlNode(transform, enriched, append(more, "tables", []keys{table})...)
}

// siteOf returns what enriched gives for an id, or nothing.
func (h *host) siteOf(id string) string {
	h.send(`{"id":` + id + `}`)
	for _, answer := range h.data(types.Success) {
		return answer
	}
	return ""
}

// lookup is a program's own table.
type lookup func(key any) (map[string]any, bool)

func (lookup) Name() string                            { return "unused" }
func (l lookup) Lookup(key any) (map[string]any, bool) { return l(key) }

func TestAnInlineTable(t *testing.T) {
	h := start(t, []node{withTable(keys{"rows": []keys{{"id": 1, "site": "north"}, {"id": 2, "site": "east"}, {"id": 2, "site": "west"}}})})
	assert.Equal(t, `{"site":"north"}`, h.siteOf("1"))
	assert.Equal(t, `[{"site":"east"},{"site":"west"}]`, h.siteOf("2"))
	assert.Empty(t, h.siteOf("3"))
	assert.Equal(t, []string{`{"id":3}`}, h.data(types.False))
	assert.Empty(t, h.log())
}

func TestAnInlineIntegerIsExactOrDrawsAWarning(t *testing.T) {
	const id int64 = 9007199254740993
	rounded := withTable(keys{"rows": []keys{{"id": id, "site": "north"}}})
	assert.Contains(t, start(t, []node{rounded}).log(), `table "m": row 1 has an integer too large`)

	// Configuration that a Go program builds does not pass through RuleGo's parser.
	h, err := load(t, dsl(t, []node{rounded}), types.WithParser(configured{new(ruleengine.JsonParser), rounded.Configuration}))
	require.NoError(t, err)
	assert.Equal(t, `{"site":"north"}`, h.siteOf("9007199254740993"))
	assert.Empty(t, h.siteOf("9007199254740992"))
	assert.Empty(t, h.log())
}

// configured parses a chain, then gives its first node a configuration of Go values.
type configured struct {
	types.Parser
	configuration keys
}

func (c configured) DecodeRuleChain(text []byte) (types.RuleChain, error) {
	chain, err := c.Parser.DecodeRuleChain(text)
	if err == nil {
		chain.Metadata.Nodes[0].Configuration = c.configuration
	}
	return chain, err
}

func TestMessagesUpsertAStreamTable(t *testing.T) {
	for _, naming := range [][]any{nil, {"streamKey", "topic"}, {"streamKey", "${msg.kind}"}, {"streams", keys{"m": keys{"type": "m"}}}} {
		h := start(t, []node{withTable(keys{"source": "stream", "key": "id"}, naming...)})
		assert.Empty(t, h.siteOf("1"))
		for _, site := range []string{"north", "south"} {
			h.publish("m", "m", `{"kind":"m","id":1,"site":"`+site+`"}`)
			assert.Equal(t, `{"site":"`+site+`"}`, h.siteOf("1"), naming)
		}
		assert.Len(t, h.take(types.False), 3, "an upsert has no result")
	}
}

func TestAStreamTableWithAKeyOfSeveralFields(t *testing.T) {
	h := start(t, []node{withTable(keys{"source": "stream", "key": []string{"id", "slot"}})})
	h.sendAs("m", `[{"id":1,"slot":1,"site":"a"},{"id":1,"slot":2,"site":"b"},{"id":1,"slot":2,"site":"c"}]`)
	assert.Equal(t, `[{"site":"a"},{"site":"c"}]`, h.siteOf("1"))
}

func TestATableFeedsAWindow(t *testing.T) {
	h := start(t, []node{sqlNode(aggregator, "SELECT m.site AS site, count(*) AS n FROM s JOIN m ON s.id = m.id GROUP BY m.site, SessionWindow('1h')",
		"tables", []keys{{"name": "m", "rows": []keys{{"id": 0, "site": "north"}, {"id": 1, "site": "north"}}}})})
	h.send(ids(3))
	weir.Flush(h)
	assert.Equal(t, []any{2.0}, column(t, "n", h.data(streamEvent)))
}

func TestAProgramPlugsInAStreamSQLTableSource(t *testing.T) {
	source := stream.NewMemoryTableSource("crm_devices", []string{"id"}, []map[string]any{{"id": "a", "site": "north"}})
	require.NoError(t, weir.RegisterTableSource("crm", source))
	h := start(t, []node{withTable(keys{"source": "crm"})})
	assert.Equal(t, `{"site":"north"}`, h.siteOf(`"a"`))
	source.Upsert(map[string]any{"id": "b", "site": "south"})
	assert.Equal(t, `{"site":"south"}`, h.siteOf(`"b"`))

	require.ErrorContains(t, weir.RegisterTableSource("file", source), "reserved")
	require.Error(t, weir.RegisterTableSource("none", nil))
}

func TestABadTableIsRefusedAtLoad(t *testing.T) {
	for want, bad := range map[string]node{
		"table 1 of tables has no name":                   sqlNode(transform, enriched, "tables", []keys{{"source": "inline"}}),
		"declared twice":                                  sqlNode(transform, enriched, "tables", []keys{{"name": "m"}, {"name": "m"}}),
		`import _ "github.com/weirsql/weir/tables/redis"`: withTable(keys{"source": "redis", "key": keys{"type": "value"}}),
		`import _ "github.com/weirsql/weir/tables/sql"`:   withTable(keys{"source": "sql"}),
		"did you mean file?":                              withTable(keys{"source": "files"}),
		"path is required":                                withTable(keys{"source": "file"}),
		"must be json or csv":                             withTable(keys{"source": "file", "path": "m", "format": "xml"}),
		`refresh is "0s"`:                                 withTable(keys{"source": "file", "path": "m", "refresh": "0s"}),
		"must be an http:// or https:// URL":              withTable(keys{"source": "http", "path": "m.csv"}),
		"needs a key":                                     withTable(keys{"source": "stream"}),
		"cannot have a table whose source is s":           withTable(keys{"source": "stream", "key": "id"}, "mode", "batch"),
		`no entry for "m"`:                                withTable(keys{"source": "stream", "key": "id"}, "streams", keys{"stream": keys{"type": "r"}}),
		"JSON object":                                     withTable(keys{"rows": []any{nil}}),
	} {
		_, err := load(t, dsl(t, []node{bad}))
		assert.ErrorContains(t, err, want)
	}
}

func TestWhatATableDoesNotUseDrawsAWarning(t *testing.T) {
	h := start(t, []node{sqlNode(transform, enriched, "tables", []keys{
		{"name": "m", "row": []keys{}, "refresh": "1m"},
		{"name": "spare", "source": "file", "path": "absent.csv"},
	})})
	assert.Equal(t, []string{
		`x/streamTransform test/q: table "m": unknown configuration key "row" is ignored; did you mean rows?`,
		`x/streamTransform test/q: table "m": refresh is ignored, because the source is inline`,
		`x/streamTransform test/q: table "spare": the query does not join it`,
	}, h.logs)
}
