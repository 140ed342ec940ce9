package export_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/export"
)

func plant() *catalog.Catalog {
	c := catalog.New()
	c.Streams["demo"] = `CREATE STREAM demo () WITH (DATASOURCE = "a", CONF_KEY = "plant", FORMAT = "protobuf", SCHEMAID = "reading.R")`
	c.Streams["idle"] = `CREATE STREAM idle () WITH (DATASOURCE = "b", CONF_KEY = "other")`
	c.Tables["names"] = `CREATE TABLE names () WITH (DATASOURCE = "uploads/names.json")`
	c.Rules["r"] = json.RawMessage(`{"actions":[{"mqtt":{"resourceId":"out"}}],"id":"r","options":{"lateTolerance":3600000},"sql":"SELECT Twice(a) FROM demo WHERE a > 1","triggered":true}`)
	c.SourceKeys["mqtt"] = map[string]catalog.Props{"plant": {"connectionSelector": "broker"}, "other": {"qos": 2.0}}
	c.SinkKeys["mqtt"] = map[string]catalog.Props{"out": {"topic": "2025-03-01"}}
	c.ConnectionKeys["mqtt"] = map[string]catalog.Props{"broker": {"password": "007"}}
	c.Connections["broker"] = catalog.Connection{ID: "broker", Type: "mqtt", Props: catalog.Props{"password": "007"}}
	c.Schemas["reading"], c.Schemas["units"], c.Schemas["idle"] = catalog.Schema{Content: `import "units.proto";`, Version: "1"}, catalog.Schema{Content: "a"}, catalog.Schema{Content: "b"}
	c.Uploads["names.json"], c.Uploads["logo.png"] = []byte("[]\n"), []byte("\x89\xff")
	c.Scripts["twice"], c.Scripts["idle"] = catalog.Script{ID: "twice", Script: "x", IsAggregate: true}, catalog.Script{ID: "idle", Script: "y"}
	return c
}

func TestEachFormIsReadAsItWasWritten(t *testing.T) {
	for _, form := range []export.Form{export.Ruleset, export.Data, export.YAML} {
		written := plant()
		text, err := export.Write(written, form)
		require.NoError(t, err)
		assert.Equal(t, plant(), written, "the catalog is only read")
		want := plant()
		assert.NotContains(t, string(text), "e+06")
		if form == export.Ruleset {
			want = catalog.New()
			want.Streams, want.Tables, want.Rules = plant().Streams, plant().Tables, plant().Rules
		}
		for _, saved := range []string{string(text), "\ufeff" + string(text) + "\r\n", `{"content": ` + strconv.Quote(string(text)) + `}`} {
			got, err := export.Read([]byte(saved))
			require.NoError(t, err)
			assert.Equal(t, &export.Document{Form: form, Catalog: want}, got)
		}
	}
}

func TestItemsThatCannotBeReadAreListed(t *testing.T) {
	got, err := export.Read([]byte(`{
		"streams": {"a": "CREATE STREAM b () WITH ()", "c": "DROP STREAM c"},
		"rules": {"r": "{\"id\": \"other\"}", "s": {"sql": 1}, "typed": {"sql": "SELECT 1"}},
		"nativePlugins": {"sinks_x": "{}"}, "Service": {"s": "{}"}, "tables": null, "comment": "mine",
		"Schema": {"custom_c": "{\"type\": \"custom\"}", "protobuf_far": "{\"file\": \"https://example.com/far.proto\"}"},
		"uploads": {"u": "{\"name\": \"../u\", \"content\": \"x\"}"}
	}`))
	require.NoError(t, err)
	var items []string
	for _, problem := range got.Problems {
		items = append(items, problem.Section+"/"+problem.Name)
		assert.NotEmpty(t, problem.Cause)
	}
	assert.ElementsMatch(t, []string{"streams/a", "streams/c", "rules/r", "rules/s", "nativePlugins/sinks_x", "Service/s", "Schema/custom_c", "uploads/u"}, items)
	assert.Equal(t, []export.Remote{{Section: export.Schemas, Name: "far", URL: "https://example.com/far.proto"}}, got.Remotes)
	assert.Equal(t, []string{"comment"}, got.Unknown)
	assert.Contains(t, got.Catalog.Rules, "typed")
}

func TestWhatIsNoExportIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"":                       "it is empty",
		"{\n\"streams\": {,}}":   "line 2, column 13: it is not valid JSON",
		`{"ruleChain": {}}`:      "it is no export",
		`["r"]`:                  "it is no export",
		"<html>not found</html>": "it is no export",
		"a: [":                   "neither JSON nor valid YAML",
		`{"rules": ["r"]}`:       "rules must be an object",
	} {
		_, err := export.Read([]byte(text))
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestNeededHasWhatARuleUses(t *testing.T) {
	part := export.Needed(plant(), []string{"r", "unknown"})
	want := plant()
	delete(want.Streams, "idle")
	delete(want.Tables, "names")
	delete(want.SourceKeys["mqtt"], "other")
	delete(want.Schemas, "idle")
	delete(want.Scripts, "idle")
	assert.Equal(t, want, part)
	assert.Equal(t, []string{"r"}, slices.Collect(maps.Keys(part.Rules)))
}
