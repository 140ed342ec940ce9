package sinks

import (
	"encoding/base64"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

var fresh = regexp.MustCompile(`"[0-9a-f-]{36}"|\b[12]\d{18}\b`)

func TestRowsBecomeEdgeXEvents(t *testing.T) {
	t.Parallel()
	broker := testserver.Mosquitto(t)
	await, count := subscribe(t, broker), 0
	// publish returns the message with 0 for each id and time that is made afresh, and the rows that were refused.
	publish := func(event keys, rows string) (message, refused string) {
		c := testchain.Start(t, passing, toMqtt(keys{"server": broker, "topic": "e", "format": "edgex", "each": "result", "edgex": event}))
		c.Send(rows)
		count++
		return fresh.ReplaceAllString(strings.TrimPrefix(await(count)[count-1], "e "), "0"), strings.Join(deadLetters(t, c), "\n")
	}

	message, _ := publish(keys{"deviceName": "pump1", "metadata": "m"},
		`[{"t":21.5,"off":null},{"m":{"id":"e1","profileName":"pump","origin":7,"tags":{"a":1},"n":{"valueType":"Int16","origin":8}},"n":-0.5}]`)
	assert.Equal(t, `{"apiVersion":"v3","receivedTopic":"","correlationID":"","requestID":"","errorCode":0,"payload":`+
		`{"apiVersion":"v3","id":"e1","deviceName":"pump1","profileName":"pump","sourceName":"weir","origin":7,"readings":[`+
		`{"id":0,"origin":0,"deviceName":"pump1","resourceName":"t","profileName":"pump","valueType":"Float64","value":"2.15e+01"},`+
		`{"id":0,"origin":8,"deviceName":"pump1","resourceName":"n","profileName":"pump","valueType":"Int16","value":"0"}],"tags":{"a":1}},`+
		`"contentType":"application/json"}`, message)

	message, refused := publish(keys{"envelope": "none", "valueTypes": keys{"u": "Uint8", "big": "Int64", "f": "Float32Array", "b": "Binary"}},
		`[{"u":255,"big":9007199254740993,"f":[0.1,2],"b":"AAE=","s":"","ok":true,"l":["a b","c"],"e":[],"o":[1,"a"]},{"u":256},{"b":7},{}]`)
	var event struct{ Readings []map[string]any }
	require.NoError(t, json.Unmarshal([]byte(message), &event))
	var values [][]any
	for _, r := range event.Readings {
		values = append(values, []any{r["valueType"], r["value"], r["binaryValue"], r["objectValue"]})
	}
	assert.Equal(t, [][]any{
		{"Uint8", "255", nil, nil}, {"Int64", "9007199254740993", nil, nil}, {"Float32Array", "[1e-01, 2e+00]", nil, nil}, {"Binary", nil, "AAE=", nil},
		{"String", "", nil, nil}, {"Bool", "true", nil, nil}, {"StringArray", "[a b, c]", nil, nil}, {"StringArray", "[]", nil, nil},
		{"Object", nil, nil, []any{1.0, "a"}},
	}, values)
	assert.Equal(t, `[{"u":256},{"b":7},{}] the column "u" does not hold a value of EdgeX's type Uint8`, refused)

	message, _ = publish(keys{"envelope": "v3", "messageType": "request"}, `{"t":1}`)
	var envelope struct{ Payload string }
	require.NoError(t, json.Unmarshal([]byte(message), &envelope))
	request, err := base64.StdEncoding.DecodeString(envelope.Payload)
	require.NoError(t, err)
	assert.Contains(t, fresh.ReplaceAllString(string(request), "0"), `{"apiVersion":"v3","requestId":0,"event":{"apiVersion":"v3","id":0,`)
}

func TestAFileGetsEdgeXEventsToo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.jsonl")
	c := testchain.Start(t, toFile(keys{"path": path, "format": "edgex", "edgex": keys{"envelope": "none"}}))
	c.Send("{\"t\":{\n\"a\":1}}")
	assert.Equal(t, `{"apiVersion":"v3","id":0,"deviceName":"weir","profileName":"weir","sourceName":"weir","origin":0,"readings":[`+
		`{"id":0,"origin":0,"deviceName":"weir","resourceName":"t","profileName":"weir","valueType":"Object","objectValue":{"a":1}}]}`+"\n",
		fresh.ReplaceAllString(readFile(t, path), "0"))
}
