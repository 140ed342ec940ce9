package streamdecode_test

import (
	"strings"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValue(t *testing.T) {
	h := start(t, keys{"format": "value"})
	for payload, want := range map[string]string{
		"21.5": `21.5`, " -5\r\n": `-5`, "1e3": `1e3`, "18446744073709551615": `18446744073709551615`, "7\x00": `7`, "\ufeff7": `7`,
		"+21.5": `21.5`, "+5": `5`, "-05.2": `-5.2`, "021.5": `21.5`, ".5": `0.5`, "-.5": `-0.5`, "21.": `21.0`, "+1.5E+02": `1.5E+02`, "+000": `0`,
		"+": `"+"`, "-.": `"-."`, "1.2.3": `"1.2.3"`, "01e-3": `"01e-3"`, "2024-01-02": `"2024-01-02"`, "+inf": `null`,
		"true": `true`, "False": `false`, "null": `null`, "nan": `null`, "-Inf": `null`,
		"ON": `"ON"`, "door open": `"door open"`, "007": `"007"`, "21,5": `"21,5"`, `"7"`: `"7"`, `5"`: `"5\""`, "[idle]": `"[idle]"`,
	} {
		h.decodes(t, payload, `{"value":`+want+`}`)
	}
	for payload, cause := range map[string]string{"": "empty", "\r\n": "empty", `{"a":1}`: "format json", "[1]": "format json", "caf\xe9": "not UTF-8"} {
		h.rejects(t, payload, "malformed", cause)
	}
	start(t, keys{"format": "value", "fields": "celsius"}).decodes(t, "3", `{"celsius":3}`)
	start(t, nil).rejects(t, "21.5", "malformed", "the format value")
}

func TestASQLNodeNamesTheFormatValue(t *testing.T) {
	const advice = `x/streamDecode with "format": "value"`
	h := startChain(t, []node{{"q", "x/streamTransform", keys{"sql": "SELECT value FROM stream"}}})
	for payload, isBare := range map[string]bool{"21.5": true, "true": true, "ON": true, "[7]": false, `{"a":`: false} {
		h.OnMsgAndWait(types.NewMsg(0, "reading", types.JSON, types.NewMetadata(), payload))
		assert.Equal(t, isBare, strings.Contains(h.only(t, types.Failure).Metadata.GetValue("errorMsg"), advice), payload)
	}
	h.OnMsgAndWait(types.NewMsg(0, "reading", types.TEXT, types.NewMetadata(), "ON"))
	assert.Contains(t, h.only(t, types.Failure).Metadata.GetValue("errorMsg"), advice)
}

func TestBytes(t *testing.T) {
	h := start(t, keys{"format": "bytes"})
	h.decodes(t, "\xff\xfe\x00\n", `{"bytes":"//4ACg=="}`)
	h.decodes(t, "", `{"bytes":""}`)
	h.rejects(t, strings.Repeat("\x00", limit/4*3), "too_large", "as JSON")
	start(t, keys{"format": "bytes", "fields": "frame"}).decodes(t, "\x01", `{"frame":"AQ=="}`)

	_, err := load(t, dsl(t, []node{decoder(keys{"format": "bytes", "fields": "a,b"})}))
	require.ErrorContains(t, err, "the format bytes has one field")
}
