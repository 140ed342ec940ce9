package streamdecode_test

import (
	"os"
	"testing"

	"github.com/rulego/rulego/utils/reflect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/streamdecode"
)

func TestBadConfigurationsAreRefused(t *testing.T) {
	for want, configuration := range map[string]keys{
		"did you mean msgpack?":       {"format": "msgpak"},
		"did you mean gzip?":          {"decompress": "gzipp"},
		"positive duration":           {"interval": 1000},
		`interval is "-1s"`:           {"interval": "-1s"},
		"need an interval":            {"mergeField": "id"},
		"must be just one field":      {"interval": "1s", "key": "${metadata.topic}/${msg.id}"},
		"has a ${ with no }":          {"interval": "1s", "key": "${topic"},
		"cannot be negative":          {"maxKeys": -1},
		"one ASCII character":         {"format": "csv", "delimiter": "||"},
		"a name of its own":           {"format": "csv", "fields": []string{"a", "a"}},
		"hasHeader is false":          {"format": "csv", "hasHeader": false, "headerLine": 2},
		"comma, point":                {"format": "csv", "decimal": "arabic"},
		"use delimited":               {"format": "text", "fields": []string{"a", "b"}},
		"needs protoFile":             {"format": "protobuf"},
		"did you mean deviceName?":    {"format": "edgex", "metaFields": []string{"devicName"}},
		"strict needs a schema":       {"strict": true},
		"needs a name and a type":     {"schema": keys{"v": "int"}},
		"did you mean float?":         {"schema": []keys{{"name": "v", "type": "flaot"}}},
		"declared twice":              {"schema": []keys{{"name": "v", "type": "int"}, {"name": "v", "type": "int"}}},
		`default of "v" is not of ty`: {"schema": []keys{{"name": "v", "type": "int", "default": 0.5}}},
	} {
		_, err := load(t, dsl(t, []node{decoder(configuration)}))
		assert.ErrorContains(t, err, want)
	}
}

func TestKeysThatNothingReadsDrawWarnings(t *testing.T) {
	log := start(t, keys{"decompres": "gzip", "delimiter": ";", "schema": []keys{{"name": "v", "type": "int", "requird": true}}}).log()
	assert.Contains(t, log, `x/streamDecode test/d: unknown configuration key "decompres" is ignored; did you mean decompress?`)
	assert.Contains(t, log, "delimiter is ignored, because the format is json")
	assert.Contains(t, log, "did you mean required?")
}

func TestTheFormIsCompleteAndItsDefaultsLoad(t *testing.T) {
	page, err := os.ReadFile("../../docs/decode.md")
	require.NoError(t, err)
	form, defaults := reflect.GetComponentForm(streamdecode.New()), keys{}
	assert.Equal(t, "stream", form.Category)
	assert.Equal(t, []string{"Success", "False", "Failure"}, *form.RelationTypes)
	require.NotEmpty(t, form.Fields)
	for _, field := range form.Fields {
		assert.NotContains(t, []string{field.Label, field.Desc, field.Type}, "", field.Name)
		assert.Contains(t, string(page), "`"+field.Name+"`")
		defaults[field.Name] = field.DefaultValue
	}
	formats, _ := form.Fields.GetField("format")
	require.Len(t, formats.Component["options"], 15)
	defaults["format"] = "csv"
	h := start(t, defaults)
	h.decodes(t, "v\n1", `[{"v":1}]`)
	assert.Empty(t, h.log())
}
