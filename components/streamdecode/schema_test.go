package streamdecode_test

import (
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
)

func TestConversions(t *testing.T) {
	const rejected = ""
	for typeName, cases := range map[string]map[string]string{
		"int": {
			`"9223372036854775807"`: `9223372036854775807`, `" 007 "`: `7`, `4.2e1`: `42`, `9007199254740993.0`: `9007199254740993`, `-0.0`: `0`, `null`: `null`,
			`9223372036854775808`: rejected, `42.5`: rejected, `1e-999999999`: rejected, `1e999999999`: rejected, `""`: rejected, `true`: rejected, `[1]`: rejected,
		},
		"float":   {`"21.5"`: `21.5`, `3`: `3.0`, `"NaN"`: rejected, `"0x1p2"`: rejected, `"1_0"`: rejected, `"1,5"`: rejected, `1e999`: rejected},
		"boolean": {`"TRUE"`: `true`, `0`: `false`, `true`: `true`, `2`: rejected},
		"string":  {`1.50`: `"1.50"`, `false`: `"false"`, `" a\n"`: `" a\n"`, `{}`: rejected},
		"time": {
			`1700000000123456789`: `"2023-11-14T22:13:20.123456789Z"`, `"1700000000"`: `"2023-11-14T22:13:20Z"`,
			`"2025/03/01 08:00:00+01:00"`: `"2025-03-01T07:00:00Z"`, `"2200-01-01"`: `"2200-01-01T00:00:00Z"`, `"01/02/2024"`: rejected,
		},
		"array": {`[1]`: `[1]`, `{}`: rejected, `"[1]"`: rejected},
		"map":   {`{"a":1}`: `{"a":1}`, `[]`: rejected},
		"any":   {`[{}]`: `[{}]`, `"x"`: `"x"`},
	} {
		h := start(t, keys{"schema": []keys{{"name": "v", "type": typeName}}})
		for given, want := range cases {
			if row := `{"z":1.0,"v":` + given + `}`; want == rejected {
				h.rejects(t, row, "schema", `field "v" expects `+typeName+", got "+given)
			} else {
				h.decodes(t, row, `{"z":1.0,"v":`+want+`}`)
			}
		}
	}
}

func TestRequiredDefaultAndStrict(t *testing.T) {
	h := start(t, keys{"strict": true, "schema": []keys{
		{"name": "id", "type": "string", "required": true}, {"name": "n", "type": "int", "default": 0},
		{"name": "tags", "type": "array", "required": true, "default": []string{}}, {"name": "note", "type": "string"},
	}})
	h.decodes(t, `{"n":null,"id":1}`, `{"n":0,"id":"1","tags":[]}`)
	h.rejects(t, `{"id":null}`, "schema", `required field "id" is missing`)
	h.rejects(t, `{"id":1,"other":null}`, "schema", `unknown field "other"`)
	h.rejects(t, `{"id":1,"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1}`, "schema", `unknown field "e"; and 2 more`)
}

func TestTheGoodRowsOfAnArrayGoOn(t *testing.T) {
	schema := []keys{{"name": "v", "type": "int"}}
	for _, limit := range []keys{{}, {"interval": "1h"}} {
		limit["schema"] = schema
		h := start(t, limit)
		h.send(`[{"v":"1"},{"v":"x"},7,{"v":2}]`)
		weir.Flush(h)
		good, bad := h.only(t, types.Success), h.only(t, types.Failure)
		assert.Equal(t, `[{"v":1},{"v":2}]`, good.data)
		assert.Equal(t, "2", good.Metadata.GetValue("rejectedCount"))
		assert.Empty(t, good.Metadata.GetValue("reason"))
		assert.Equal(t, `[{"v":"x"},7]`, bad.data)
		assert.Subset(t, bad.Metadata.Values(), map[string]string{
			"topic": "t", "reason": "schema", "rejectedCount": "2", "errorMsg": `row 2: schema "d": field "v" expects int, got "x"`,
		})
		stages := h.stages(t)
		assert.Equal(t, metrics.Stage{Name: "schema", In: 4, Out: 2, Rejected: map[engine.Reason]int64{"schema": 2}}, stages[len(stages)-1])
	}
	h := start(t, keys{"decompress": "gzip", "format": "csv", "schema": schema})
	h.rejects(t, pack(t, "gzip", "v\nx\ny\n"), "schema", `field "v"`)
	h.decodes(t, pack(t, "gzip", "v\n"), `[]`)
}

func TestAnEarlierNodesReasonIsForgotten(t *testing.T) {
	h := startChain(t, []node{{"json", "x/streamDecode", nil}, decoder(keys{"format": "text"})}, "json Failure d")
	assert.False(t, h.decodes(t, "plain", `{"text":"plain"}`).Metadata.Has("reason"))
}

func TestANestedNameDrawsAWarning(t *testing.T) {
	assert.Contains(t, start(t, keys{"schema": []keys{{"name": "place.x", "type": "int"}}}).log(), "inside an object are not converted")
}
