package all_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/endpoint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir/all"
	"github.com/weirsql/weir/internal/form"
	"github.com/weirsql/weir/internal/remote"
)

// forms returns those of Weir's nodes and endpoints by type, as a client of a server reads them.
func forms(t *testing.T) map[string]types.ComponentForm {
	t.Helper()
	text, err := json.Marshal(slices.Concat(rulego.Registry.GetComponentForms().Values(), endpoint.Registry.GetComponentForms().Values()))
	require.NoError(t, err)
	var all []types.ComponentForm
	require.NoError(t, json.Unmarshal(text, &all))
	ours := map[string]types.ComponentForm{}
	for _, f := range all {
		if strings.HasPrefix(f.Type, "x/stream") || strings.HasPrefix(f.Type, "endpoint/stream") {
			ours[f.Type] = f
		}
	}
	require.GreaterOrEqual(t, len(ours), 21)
	return ours
}

// fieldsOf returns every field of a form at any depth, and its router's path.
func fieldsOf(f types.ComponentForm) []form.Field {
	fields := slices.Clone(f.Fields)
	if f.RouterForm != nil && f.RouterForm.From != nil {
		fields = append(fields, f.RouterForm.From.Path)
	}
	for i := 0; i < len(fields); i++ {
		fields = append(fields, fields[i].Fields...)
	}
	return fields
}

func fieldOf(t *testing.T, fields types.ComponentFormFieldList, name string) form.Field {
	t.Helper()
	field, found := fields.GetField(name)
	require.True(t, found, name)
	return field
}

func namesOf(fields []form.Field) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

func optionsOf(field form.Field, key string) (values []any) {
	options, _ := field.Component["options"].([]any)
	for _, option := range options {
		values = append(values, option.(map[string]any)[key])
	}
	return values
}

func TestEveryFormAndFieldIsInBothLanguages(t *testing.T) {
	check := func(where, label, desc string, chinese any) {
		text, _ := chinese.(map[string]any)
		assert.NotEmpty(t, label, where)
		assert.NotEmpty(t, text["label"], "%s: add %q to internal/form/zh.json", where, label)
		if desc != "" {
			assert.Regexp(t, `\p{Han}`, text["desc"], "%s: add %q to internal/form/zh.json", where, desc)
		}
	}
	for name, f := range forms(t) {
		assert.NotEmpty(t, f.Desc, name)
		check(name, f.Label, f.Desc, f.Fields[0].Component["zhForm"])
		for _, field := range fieldsOf(f) {
			check(name+" "+field.Name, field.Label, field.Desc, field.Component["zh"])
		}
	}
}

func TestEveryTranslationIsUsed(t *testing.T) {
	unused := maps.Clone(form.Chinese())
	for _, f := range forms(t) {
		delete(unused, f.Label)
		maps.DeleteFunc(unused, func(english, _ string) bool {
			return strings.HasSuffix(english, ".") && strings.Contains(f.Desc, english)
		})
		for _, field := range fieldsOf(f) {
			delete(unused, field.Label)
			delete(unused, field.Desc)
			for _, label := range optionsOf(field, "label") {
				delete(unused, label.(string))
			}
		}
	}
	assert.Empty(t, unused)
}

func TestEveryFieldCanBeDrawn(t *testing.T) {
	known := []string{"string", "bool", "int", "int64", "uint64", "float64", "array", "map", "struct", "any"}
	for name, f := range forms(t) {
		for _, field := range fieldsOf(f) {
			where := name + " " + field.Name
			assert.Contains(t, known, field.Type, where)
			assert.Equal(t, field.Name == "password", field.Component["secret"] == true, where)
			assert.Equal(t, len(field.Rules) > 0, field.Required, where)
			if field.Component["type"] == "select" && !field.Required && field.DefaultValue != nil {
				assert.Contains(t, optionsOf(field, "value"), field.DefaultValue, where)
			}
		}
		if f.ComponentKind == types.ComponentKindEndpoint && !f.RouterForm.Hide {
			assert.NotEmpty(t, f.RouterForm.From.Path.Desc, name)
		}
	}
}

// A form is filled in as little as it allows: every default, and a value for each field that it requires.
func TestASourceOrASinkLoadsFromWhatItsFormAsksFor(t *testing.T) {
	t.Chdir(t.TempDir())
	answers := map[string]any{
		"server": "127.0.0.1:1", "topic": "t", "groupId": "g", "stream": "s", "path": ".", "table": "t", "cursor": []string{"id"},
		"driver": "postgres", "dsn": "postgres://127.0.0.1:1/d", "url": "redis://127.0.0.1:1",
		"x/streamToHttp url": "http://127.0.0.1:1", "x/streamToFile path": "out.jsonl",
		"endpoint/streamHttpPull url": "http://127.0.0.1:1", "endpoint/streamWebsocket path": "/ws", "x/streamToWebsocket path": "/ws",
		"x/streamToRedis key": "k", "channel": "c", "nodeName": "n", "groupName": "g",
	}
	for name, f := range forms(t) {
		if f.Fields[0].Name == "sql" || name == "endpoint/streamVideo" { // the second needs ffmpeg
			continue
		}
		filled := types.Configuration{}
		for _, field := range f.Fields {
			filled[field.Name] = field.DefaultValue
			isAsked := field.Required || field.Component["requiredUnless"] != nil
			if !isAsked || field.DefaultValue != nil && field.DefaultValue != "" {
				continue
			}
			filled[field.Name] = answers[field.Name]
			if own, found := answers[name+" "+field.Name]; found {
				filled[field.Name] = own
			}
		}
		registry := rulego.Registry.NewNode
		if f.ComponentKind == types.ComponentKindEndpoint {
			registry = endpoint.Registry.NewNode
		}
		node, err := registry(name)
		require.NoError(t, err)
		assert.NoError(t, node.Init(rulego.NewConfig(), filled), name)
	}
}

func TestListsOfObjectsHaveSubFields(t *testing.T) {
	all := forms(t)
	assert.Equal(t, []string{"name", "type", "required", "default"}, namesOf(fieldOf(t, all["x/streamDecode"].Fields, "schema").Fields))
	for _, name := range []string{"x/streamTransform", "x/streamAggregator", "x/streamJoin"} {
		assert.Equal(t, []string{"topic", "from", "type"}, namesOf(fieldOf(t, all[name].Fields, "streams").Fields))
		table := fieldOf(t, all[name].Fields, "tables").Fields
		assert.Equal(t, []any{"inline", "file", "http", "stream", "redis", "rest", "sql"}, optionsOf(fieldOf(t, table, "source"), "value"))
		for source, kind := range remote.Kinds {
			ofSource := slices.DeleteFunc(slices.Clone(table), func(field form.Field) bool {
				when, _ := field.Component["when"].(map[string]any)
				return when == nil || !slices.Contains(when["values"].([]any), any(source))
			})
			assert.ElementsMatch(t, slices.Concat(kind.Keys, []string{"timeout", "maxBytes", "cacheTtl", "cacheBytes", "refetchMisses"}), namesOf(ofSource), source)
		}
	}
}

func TestTheEditorsLanguagePackHasWeirsFormsOnly(t *testing.T) {
	text, err := json.Marshal(form.ChinesePack(rulego.Registry.GetComponentForms(), endpoint.Registry.GetComponentForms()))
	require.NoError(t, err)
	var pack struct {
		Component struct {
			Nodes, Endpoints map[string]map[string]json.RawMessage
		}
	}
	require.NoError(t, json.Unmarshal(text, &pack))
	assert.ElementsMatch(t, slices.Collect(maps.Keys(forms(t))), slices.AppendSeq(slices.Collect(maps.Keys(pack.Component.Nodes)), maps.Keys(pack.Component.Endpoints)))
	mqtt := pack.Component.Endpoints["endpoint/streamMqtt"]
	assert.JSONEq(t, `"MQTT 数据源"`, string(mqtt["label"]))
	assert.JSONEq(t, `{"label": "密码"}`, string(mqtt["password"]))
	assert.Contains(t, string(mqtt["router"]), `{"from":{"path":{"label":"主题"`)
}
