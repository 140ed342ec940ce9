package action_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/ekuiper/internal/action"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/internal/gotemplate"
	"github.com/weirsql/weir/internal/testchain"
	_ "github.com/weirsql/weir/sinks/streamtomqtt"
	_ "github.com/weirsql/weir/sinks/streamtoneuron"
	_ "github.com/weirsql/weir/sinks/streamtoredis"
	_ "github.com/weirsql/weir/sinks/streamtoredischannel"
	_ "github.com/weirsql/weir/sinks/streamtowebsocket"
)

func connectorOf(t *testing.T, sinkType, properties string) (*action.Translation, error) {
	t.Helper()
	var given catalog.Props
	require.NoError(t, json.Unmarshal([]byte(properties), &given))
	return action.Translate(sinkType, given, action.Place{Rule: "r", PushAddress: "127.0.0.1:0", AllowHosts: []string{"gw"}, Integers: []string{"n"}})
}

// The nodes get no rows, so they connect to nothing.
func TestActionsBecomeTheirConnectors(t *testing.T) {
	for _, c := range []struct{ sinkType, properties, node, want string }{
		{"redis", `{"addr":"127.0.0.1:1","password":"a@b","db":2,"key":"k","field":"id","expiration":1500,"rowkindField":"op"}`,
			"x/streamToRedis", `{"url":"redis://:a%40b@127.0.0.1:1/2","type":"string","keyField":"id","expiration":"1.5s","opField":"op"}`},
		{"redis", `{"addr":"127.0.0.1:1","key":"{{k","dataType":"list","expiration":-1}`,
			"x/streamToRedis", `{"url":"redis://127.0.0.1:1/0","type":"list","key":"{{\"{{\"}}k"}`},
		{"redis", `{"addr":"127.0.0.1:1","keyType":"multiple"}`, "x/streamToRedis", `{"url":"redis://127.0.0.1:1/0","type":"string","keyPerColumn":true}`},
		{"redisPub", `{"address":"127.0.0.1:1","channel":"c"}`, "x/streamToRedisChannel", `{"url":"redis://127.0.0.1:1/0","channel":"c","format":"json"}`},
		{"websocket", `{"path":"/out"}`, "x/streamToWebsocket", `{"server":"127.0.0.1:0","allowHosts":["gw"],"path":"/out","format":"json"}`},
		{"websocket", `{"addr":"127.0.0.1:1","scheme":"wss","path":"/a?b=1","insecureSkipVerify":true,"requestHeader":{"K":["1","2"]}}`,
			"x/streamToWebsocket", `{"url":"wss://127.0.0.1:1/a?b=1","insecureSkipVerify":true,"headers":{"K":"1, 2"},"format":"json"}`},
		{"neuron", `{"url":"tcp://127.0.0.1:1","nodeName":"{{.n}}","groupName":"g","tags":["t"]}`,
			"x/streamToNeuron", `{"server":"tcp://127.0.0.1:1","nodeName":"{{.n}}","groupName":"g","tags":["t"]}`},
		{"neuron", `{"url":"tcp://127.0.0.1:1","raw":true,"nodeName":"n"}`, "x/streamToNeuron", `{"server":"tcp://127.0.0.1:1","raw":true}`},
		{"edgex", `{"host":"127.0.0.1","port":1,"topicPrefix":"e","messageType":"request","optional":{"ClientId":"c","qos":2}}`, "x/streamToMqtt",
			`{"server":"tcp://127.0.0.1:1","topic":"e/ekuiperProfile/ekuiper/r","clientId":"c-r-0","qos":2,"format":"edgex",
			"edgex":{"deviceName":"ekuiper","profileName":"ekuiperProfile","sourceName":"r","messageType":"request","valueTypes":{"n":"Int64"}}}`},
		{"edgex", `{"protocol":"redis","host":"127.0.0.1","port":1,"topic":"a/b","deviceName":"d"}`, "x/streamToRedisChannel",
			`{"url":"redis://127.0.0.1:1/0","channel":"a.b","format":"edgex",
			"edgex":{"deviceName":"d","profileName":"ekuiperProfile","sourceName":"r","messageType":"event","envelope":"v3","valueTypes":{"n":"Int64"}}}`},
	} {
		translation, err := connectorOf(t, c.sinkType, c.properties)
		require.NoError(t, err, c.properties)
		assert.Empty(t, translation.Notes)
		node := translation.Node
		assert.Equal(t, c.node, node.Type)
		assert.Empty(t, testchain.Start(t, testchain.Node{Type: node.Type, Keys: node.Configuration}).Log())
		for _, common := range []string{"templates", "sortKeys", "each"} {
			delete(node.Configuration, common)
		}
		got, err := json.Marshal(node.Configuration)
		require.NoError(t, err)
		assert.JSONEq(t, c.want, string(got))
	}
}

func TestConnectorsRefuseWhatTheyCannotDo(t *testing.T) {
	for want, c := range map[string][2]string{
		"key or field is required":    {"redis", `{}`},
		"db should be in range":       {"redisPub", `{"channel":"c","db":16}`},
		"must start with /":           {"websocket", `{"path":"out"}`},
		"groupName is required":       {"neuron", `{"nodeName":"n"}`},
		"only through mqtt or redis":  {"edgex", `{"type":"nats-core"}`},
		"topicPrefix cannot both":     {"edgex", `{"topic":"a","topicPrefix":"b"}`},
		`contentType is "text/plain"`: {"edgex", `{"contentType":"text/plain"}`},
	} {
		_, err := connectorOf(t, c[0], c[1])
		require.ErrorContains(t, err, want)
	}
}

func TestAnEdgeXTopicFollowsTheMetadata(t *testing.T) {
	for _, c := range []struct{ sendSingle, rows, want string }{
		{"true", `{"m":{"deviceName":"d1","sourceName":"s1"}}`, "e/ekuiperProfile/d1/s1"},
		{"true", `{"m":7}`, "e/ekuiperProfile/ekuiper/r"},
		{"false", `[{},{"m":{"profileName":"p1"}},{"m":{"profileName":"p2"}}]`, "e/p1/ekuiper/r"},
	} {
		translation, err := connectorOf(t, "edgex", `{"topicPrefix":"e","metadata":"m","sendSingle":`+c.sendSingle+`}`)
		require.NoError(t, err)
		template, err := gotemplate.Parse("topic", translation.Node.Configuration["topic"].(string), nil)
		require.NoError(t, err)
		topic, err := template.Text(gotemplate.Decode([]byte(c.rows)))
		require.NoError(t, err)
		assert.Equal(t, c.want, topic)
	}
}
