package translate

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

func webStream(t *testing.T, dataSource, properties string) *stream {
	t.Helper()
	var given map[string]any
	require.NoError(t, json.Unmarshal([]byte(properties), &given))
	return &stream{dataSource: dataSource, props: props.New(given), interval: time.Second, place: Place{PushAddress: ":1", AllowHosts: []string{"gw"}}}
}

func TestTheKeysOfWebSourcesBecomeOurs(t *testing.T) {
	for _, c := range []struct{ sourceType, dataSource, properties, want string }{
		{"httppush", "/in", `{"method":"PUT","bufferLength":9}`, `{"server":":1","allowHosts":["gw"],"method":"PUT"}`},
		{"websocket", "/in", `{"addr":""}`, `{"server":":1","allowHosts":["gw"],"path":"/in"}`},
		{"websocket", "/in?a=1", `{"addr":"h:2","insecureSkipVerify":true}`, `{"url":"ws://h:2/in?a=1"}`},
		{"httppull", "/d", `{"url":"http://h","body":"x","incremental":true,"states":{"a":1},"oauth":{"access":{"url":""},"refresh":{"url":""}}}`,
			`{"url":"http://h/d","method":"GET","headers":{},"timeout":"5s","interval":"1s","incremental":true,"states":{"a":1}}`},
		{"httppull", "", `{"url":"http://h","method":"put","bodyType":"text","body":"x","timeout":200,"responseType":"body","compression":"gzip",
			"oAuth":{"access":{"url":"http://h/a","expire":"60"},"refresh":{"url":"http://h/r","headers":{"content-type":"text/xml"},"body":"{{.r}}"}}}`,
			`{"url":"http://h","method":"PUT","headers":{"Content-Type":"text/plain"},"body":"x","timeout":"200ms","interval":"1s","codeField":"code","oauth":{
			"access":{"url":"http://h/a","body":"","headers":{"Content-Type":"application/json"}},"expire":"60",
			"refresh":{"url":"http://h/r","body":"{{.r}}","headers":{"Content-Type":"text/xml"}}}}`},
	} {
		s := webStream(t, c.dataSource, c.properties)
		got, err := json.Marshal(sourceTypes[c.sourceType](s).settings)
		require.NoError(t, err)
		require.NoError(t, s.props.Err())
		assert.Empty(t, s.props.Notes())
		assert.JSONEq(t, c.want, string(got))
	}
	table := lookupTypes["httppull"](webStream(t, "/d", `{"url":"http://h"}`))
	assert.Equal(t, []any{"rest", "http://h/d"}, []any{table["source"], table["url"]})
}

func TestWebSourcesRefuseWhatTheyCannotDo(t *testing.T) {
	for want, c := range map[string][3]string{
		"DATASOURCE cannot be served": {"httppush", "in", `{}`},
		"must be one of POST, PUT":    {"httppush", "/in", `{"method":"GET"}`},
		`bodyType is "formdata"`:      {"httppull", "", `{"bodyType":"formdata"}`},
		"oauth.access is required":    {"httppull", "", `{"oauth":{"refresh":{}}}`},
		"path must start with /":      {"websocket", "in", `{"addr":"h:2"}`},
	} {
		s := webStream(t, c[1], c[2])
		sourceTypes[c[0]](s)
		require.ErrorContains(t, s.props.Err(), want)
	}
}
