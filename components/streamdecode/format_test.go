package streamdecode_test

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fromHex(tb testing.TB, digits string) string {
	tb.Helper()
	content, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	require.NoError(tb, err)
	return string(content)
}

func TestJSON(t *testing.T) {
	h := start(t, nil)
	for payload, want := range map[string]string{
		`{"a": -9223372036854775808}`:    `{"a": -9223372036854775808}`,
		"\ufeff[]\r\n":                   `[]`,
		"\xff\xfe{\x00}\x00":             `{}`,
		"{\"a\":\"}\"}\r\n\n{\"a\":2}\n": `[{"a":"}"},{"a":2}]`,
	} {
		h.decodes(t, payload, want)
	}
	for payload, cause := range map[string]string{
		"": "empty", "7": "must be an object or an array", `{"a":}`: "not JSON", "{} x": "not JSON", "]": "not JSON",
		"{}\n{": "row 2", "{}{}]": "row 3", "{\"a\":\"\xff\"}": "not UTF-8", pack(t, "gzip", "{}"): "set decompress",
	} {
		h.rejects(t, payload, "malformed", cause)
	}
}

func TestTheLimitOnDepth(t *testing.T) {
	want := strings.Repeat("[", 128) + strings.Repeat("]", 128)
	for format, nest := range map[string]func(int) string{
		"json":    func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) },
		"cbor":    func(n int) string { return strings.Repeat("\x81", n-1) + "\x80" },
		"msgpack": func(n int) string { return strings.Repeat("\x91", n-1) + "\x90" },
	} {
		h := start(t, keys{"format": format})
		h.decodes(t, nest(128), want)
		h.rejects(t, nest(129), "too_large", "limit of 128")
		h.rejects(t, nest(100_000), "too_large", "limit of 128")
	}
}

func TestText(t *testing.T) {
	h := start(t, keys{"format": "text"})
	h.decodes(t, "\ufeffa \"b\"\x01 é\n", `{"text":"a \"b\"\u0001 é\n"}`)
	h.decodes(t, "", `{"text":""}`)
	h.rejects(t, "caf\xe9", "malformed", "not UTF-8")
	h.rejects(t, strings.Repeat("\x00", limit/6), "too_large", "as JSON")
	start(t, keys{"format": "text", "fields": []string{"v"}, "schema": []keys{{"name": "v", "type": "float"}}}).decodes(t, "21.5\r\n", `{"v":21.5}`)
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	h := start(t, keys{"format": "csv"})
	for _, payload := range []string{
		"id,v\n007,1.5\nb,\n",
		"\ufeffid,v\r\n007,1.5\r\n\r\n,\r\nb,",
		"id;v\r007;1,5\rb;\r",
		"\"id\"\t\"v\"\n\"007\"\t1.5\nb\t\n",
		"sep=|\nid|v\n007|1.5\nb|\n",
		"Plant report\n\nid,v\n007, 1.5\nb,\n",
		"\xff\xfe" + strings.Join(strings.Split("id,v\n007,1.5\nb,", ""), "\x00") + "\x00",
	} {
		h.decodes(t, payload, `[{"id":"007","v":1.5},{"id":"b","v":null}]`)
	}
	assert.Contains(t, h.log(), "headerLine chooses another")
	h.decodes(t, "id,v\n", `[]`)
	for payload, cause := range map[string]string{
		"\r\n": "empty", "a,1\nb,2\n": "name the columns in fields", "id,v\na,1\nb,2,3\n": "line 3", "id,v\n\"a,1\n": "not closed",
		"id,v\ncaf\xe9,1\n": "not UTF-8", "id;v\na;1,234\n": "set decimal", pack(t, "gzip", "id\n1\n"): "set decompress",
	} {
		h.rejects(t, payload, "malformed", cause)
	}
	h.rejects(t, strings.Repeat("n", 1<<16)+"\n"+strings.Repeat("1\n", 300), "too_large", "as JSON")
	start(t, keys{"format": "delimited", "headerLine": 2, "delimiter": "tab", "decimal": "comma"}).decodes(t, "x\ty\nid\tv\na\t1.234,5", `[{"id":"a","v":1234.5}]`)
}

func TestDelimitedTextWithNoHeader(t *testing.T) {
	named := start(t, keys{"format": "csv", "fields": []string{"id", "v"}})
	named.decodes(t, "\ufeff\r\na,9007199254740993,\r\n", `{"id":"a","v":9007199254740993}`)
	named.decodes(t, "id,v\na,1\n\n\"b,c\",2", `[{"id":"a","v":1},{"id":"b,c","v":2}]`)
	named.rejects(t, "a;1", "malformed", "check delimiter and fields")
	named.rejects(t, "a,1,2", "malformed", "2 columns and this row has 3 cells")

	start(t, keys{"format": "delimited", "fields": "id, v", "decompress": "none"}).decodes(t, "a,1", `{"id":"a","v":1}`)

	unnamed := start(t, keys{"format": "delimited"})
	unnamed.decodes(t, "a,,3", `{"col0":"a","col1":null,"col2":3}`)
	unnamed.rejects(t, "a;1,5", "malformed", "parted by ';'")
	start(t, keys{"format": "delimited", "delimiter": ";"}).decodes(t, "a;1,5", `{"col0":"a","col1":1.5}`)
}

// Most of the values are the examples in appendix A of RFC 8949.
func TestCBOR(t *testing.T) {
	h := start(t, keys{"format": "cbor"})
	for digits, want := range map[string]string{
		"1b7fffffffffffffff": "9223372036854775807", "3b7fffffffffffffff": "-9223372036854775808",
		"1bffffffffffffffff": "18446744073709551615", "3bffffffffffffffff": "-18446744073709551616",
		"c249010000000000000000": "18446744073709551616", "c349010000000000000000": "-18446744073709551617",
		"f93c00": "1.0", "fa47c35000": "100000.0", "fb3ff199999999999a": "1.1", "fb7e37e43c8800759c": "1e+300", "f97e00": "null",
		"f4": "false", "f5": "true", "f6": "null", "f7": "null", "f8ff": "null",
		"c11a514b67b0": `"2013-03-21T20:04:00Z"`, "c1fb41d452d9ec200000": `"2013-03-21T20:04:00.5Z"`,
		"c48221196ab3": "27315e-2", "d9d9f7 d820 6161": `"a"`,
		"4401020304": `"AQIDBA=="`, "5f42010243030405ff": `"AQIDBAU="`, "7f657374726561646d696e67ff": `"streaming"`,
		"9f018202039f0405ffff": "[1,[2,3],[4,5]]", "a3 6162 01 20 02 f5 03": `{"b":1,"-1":2,"true":3}`, "bf6161a0ff": `{"a":{}}`,
		"a2 416b 01 41ff 02": `{"k":1,"/w==":2}`, "d81c 07": "7",
	} {
		h.decodes(t, fromHex(t, "82"+digits+"00"), "["+want+",0]")
	}
	for digits, cause := range map[string]string{
		"": "empty", "01": "an object or an array", "a0 00": "extraneous", "a1 80 00": "cannot name a field", "81 61ff": "not UTF-8",
		"d90100 82 63616263 d819 00": "refers to an earlier value", "82 d81c a0 d81d 00": "refers to an earlier value",
		"9a7fffffff": "EOF", "81 5b00000000 7fffffff": "EOF", "81 c1 6161": "invalid", "81 c2 58ff" + strings.Repeat("01", 255): "longer than",
	} {
		h.rejects(t, fromHex(t, digits), "malformed", cause)
	}
}

func TestMessagePack(t *testing.T) {
	h := start(t, keys{"format": "msgpack"})
	for digits, want := range map[string]string{
		"d37fffffffffffffff": "9223372036854775807", "d38000000000000000": "-9223372036854775808", "cfffffffffffffffff": "18446744073709551615",
		"ff": "-1", "ccc8": "200", "ca41aa6666": "21.3", "cb4000000000000000": "2.0", "cb7ff0000000000000": "null",
		"c0": "null", "c3": "true", "a2c3a9": `"é"`, "c4020102": `"AQI="`, "82 a162 90 07 80": `{"b":[],"7":{}}`,
		"d6ff514b67b0": `"2013-03-21T20:04:00Z"`, "d7ff00000004514b67b0": `"2013-03-21T20:04:00.000000001Z"`,
		"82 c4016b 01 c401ff 02":         `{"k":1,"/w==":2}`,
		"c70cff00000000ffffffffffffffff": `"1969-12-31T23:59:59Z"`,
	} {
		h.decodes(t, fromHex(t, "91"+digits), "["+want+"]")
	}
	for digits, cause := range map[string]string{
		"": "empty", "01": "an object or an array", "80 00": "more bytes", "91 c1": "no known type", "91 d40700": "extension",
		"81": "too few bytes", "81 c405 6b": "too few bytes",
		"ddffffffff": "too few bytes", "dfffffffff": "too few bytes", "91 db7fffffff": "too few bytes", "91 c67fffffff": "too few bytes",
	} {
		h.rejects(t, fromHex(t, digits), "malformed", cause)
	}
}

func edgexEvent(readings string) string {
	return `{"apiVersion":"v3","id":"e1","deviceName":"pump1","profileName":"pump","sourceName":"temp","origin":1700000000123456789,"readings":[` + readings + `]}`
}

func TestEdgeXInEveryWrapping(t *testing.T) {
	event := edgexEvent(`{"origin":1700000000123456789,"resourceName":"temp","valueType":"Float64","value":"2.150000e+01","units":"C"}`)
	request := `{"apiVersion":"v3","requestId":"","event":` + event + `}`
	envelope := func(payload string) string { return `{"correlationID":"c1","errorCode":0,"payload":` + payload + `}` }
	encoded := func(payload string) string { return `"` + base64.StdEncoding.EncodeToString([]byte(payload)) + `"` }

	h := start(t, keys{"format": "edgex"})
	for _, payload := range []string{event, request, envelope(request), envelope(encoded(event))} {
		h.decodes(t, payload, `{"temp":21.5}`)
	}
	assert.Equal(t, map[string]string{
		"topic": "t", "correlationID": "c1", "id": "e1", "deviceName": "pump1", "profileName": "pump", "sourceName": "temp",
		"origin": "1700000000123456789", "temp.units": "C",
	}, h.decodes(t, envelope(encoded(request)), `{"temp":21.5}`).Metadata.Values())

	binary, err := cbor.Marshal(keys{"event": keys{"readings": []keys{{"resourceName": "image", "valueType": "Binary", "binaryValue": []byte{1, 2}, "mediaType": "image/png"}}}})
	require.NoError(t, err)
	assert.Equal(t, "image/png", h.decodes(t, envelope(encoded(string(binary))), `{"image":"AQI="}`).Metadata.GetValue("image.mediaType"))

	h.rejects(t, `{"errorCode":1,"payload":`+encoded("device is down")+`}`, "malformed", "device is down")
	h.rejects(t, envelope(`"%"`), "malformed", "base64")
	h.rejects(t, `{"temp":1}`, "malformed", "no EdgeX event")

	h = start(t, keys{"format": "edgex", "metaFields": []string{"deviceName", "origin"}})
	h.decodes(t, event, `{"deviceName":"pump1","origin":1700000000123456789,"temp":21.5}`)
	h.rejects(t, edgexEvent(`{"resourceName":"origin","valueType":"String","value":"x"}`), "malformed", "metaFields")
}

func TestEdgeXEnvelopesOfEachVersion(t *testing.T) {
	request := `{"event":` + edgexEvent(`{"resourceName":"temp","valueType":"Float64","value":"2.15e+01"}`) + `}`
	encoded := `"` + base64.StdEncoding.EncodeToString([]byte(request)) + `"`
	inCBOR, err := cbor.Marshal(keys{"correlationID": "c1", "errorCode": 0, "contentType": "application/cbor", "payload": keys{
		"event": keys{"readings": []keys{{"resourceName": "temp", "valueType": "Float64", "value": 21.5}}},
	}})
	require.NoError(t, err)

	h := start(t, keys{"format": "edgex"})
	for version, envelope := range map[string]string{
		"2.0":       `{"ReceivedTopic":"","CorrelationID":"c1","Payload":` + encoded + `,"ContentType":"application/json"}`,
		"2.3":       `{"CorrelationID":"c1","ApiVersion":"v2","RequestID":"","ErrorCode":0,"Payload":` + encoded + `,"QueryParams":{}}`,
		"3":         `{"apiVersion":"v3","correlationID":"c1","errorCode":0,"payload":` + encoded + `}`,
		"4":         `{"apiVersion":"v3","correlationID":"c1","errorCode":0,"payload":` + request + `}`,
		"4 in CBOR": string(inCBOR),
	} {
		assert.Equal(t, "c1", h.decodes(t, envelope, `{"temp":21.5}`).Metadata.GetValue("correlationID"), version)
	}
	for _, zero := range []string{`0.0`, `-0`, `0e0`, `"0"`, `null`} {
		h.decodes(t, `{"errorCode":`+zero+`,"payload":`+encoded+`}`, `{"temp":21.5}`)
	}
	for _, code := range []string{`1.0`, `0.5`, `-1`, `"failed"`, `true`} {
		h.rejects(t, `{"errorCode":`+code+`,"payload":`+encoded+`}`, "malformed", "errorCode")
	}
	h.rejects(t, `{"ErrorCode":1,"Payload":"`+base64.StdEncoding.EncodeToString([]byte("device is down"))+`"}`, "malformed", "device is down")
	h.rejects(t, `{"errorCode":1,"payload":"device is down","contentType":"text/plain"}`, "malformed", "device is down")
}

func TestEdgeXEventsOfVersion4(t *testing.T) {
	h := start(t, keys{"format": "edgex"})
	const unnamed = `{"valueType":"Int8","value":"1"}`
	h.decodes(t, edgexEvent(unnamed), `{"temp":1}`)
	h.rejects(t, edgexEvent(unnamed+","+unnamed), "malformed", "no resourceName")
	h.rejects(t, `{"readings":[`+unnamed+`]}`, "malformed", "no resourceName")
	h.decodes(t, `{"sourceName":"temp","payload":"an extension","event":"another","readings":[`+unnamed+`]}`, `{"temp":1}`)

	inCBOR, err := cbor.Marshal(keys{"readings": []keys{{"resourceName": "r", "valueType": "Uint8Array", "value": []uint8{1, 2, 255}}}})
	require.NoError(t, err)
	h.decodes(t, string(inCBOR), `{"r":[1,2,255]}`)
}

func TestEdgeXValueTypes(t *testing.T) {
	h := start(t, keys{"format": "edgex"})
	reading := func(typeAndValue string) string {
		return edgexEvent(`{"resourceName":"r","valueType":` + typeAndValue + `}`)
	}
	for given, want := range map[string]string{
		`"Bool","value":"true"`: `true`, `"String","value":"12"`: `"12"`, `"Int64","value":"-9223372036854775807"`: `-9223372036854775807`,
		`"Uint64","value":"18446744073709551615"`: `18446744073709551615`, `"Float32","value":"NaN"`: `null`, `"Int8","value":null`: `null`,
		`"Int16Array","value":"[1, -2]"`: `[1,-2]`, `"Float32Array","value":"[1.5e+00,2]"`: `[1.5,2.0]`, `"BoolArray","value":"[]"`: `[]`,
		`"StringArray","value":"[a, b]"`: `["a","b"]`, `"StringArray","value":"[\"a, b\"]"`: `["a, b"]`,
		`"Object","objectValue":{"n":9007199254740993}`: `{"n":9007199254740993}`, `"Int32","value":7`: `7`,
		`"Uint8Array","value":"AQL/"`: `[1,2,255]`, `"Uint8Array","value":""`: `[]`, `"Uint8Array","value":"[1, 2]"`: `[1,2]`, `"Uint8Array","value":[1,2]`: `[1,2]`,
	} {
		h.decodes(t, reading(given), `{"r":`+want+`}`)
	}
	for _, given := range []string{`"Int8","value":"128"`, `"Uint8Array","value":"[1, -1]"`, `"Int8Array","value":"1"`, `"Decimal","value":"1"`, `"Uint8Array","value":"1"`} {
		h.rejects(t, reading(given), "malformed", `the reading "r"`)
	}
}

func TestNeuron(t *testing.T) {
	const (
		plugin = `{"node_name":"plc1","group_name":"g1","timestamp":1700000000123,"values":{"temp":21.5},"errors":{"rpm":2014},"metas":{}}`
		group  = `{"node":"plc1","group":"g1","timestamp":1700000000123,`
	)
	h := start(t, keys{"format": "neuron"})
	for _, payload := range []string{
		plugin, "\x0a\xce" + strings.Repeat("\xfe", 24) + plugin,
		group + `"values":{"temp":21.5},"errors":{"rpm":2014},"metas":{}}`,
		group + `"tags":[{"name":"temp","value":21.5},{"name":"rpm","error":2014}]}`,
	} {
		h.decodes(t, payload, group+`"temp":21.5,"errors":{"rpm":2014}}`)
	}
	h.decodes(t, group+`"tags":[{"name":"n","value":9007199254740993,"type":2,"q":1},{"name":"group","value":"x","type":4}]}`,
		group+`"n":9007199254740993,"tag_group":"x","metas":{"n":{"q":1}}}`)
	h.rejects(t, group+`"values":{"node":1,"tag_node":2}}`, "malformed", `"tag_node"`)
	h.rejects(t, group+`"tags":[{"value":1}]}`, "malformed", "no name")
	h.rejects(t, `{"temp":1}`, "malformed", "neither values nor tags")
}
