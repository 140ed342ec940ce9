package translate_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/translate"
)

func firstEndpoint(t *testing.T, chain translate.Chain) string {
	t.Helper()
	var definition struct {
		Metadata struct{ Endpoints []json.RawMessage }
	}
	require.NoError(t, json.Unmarshal(chain.JSON, &definition))
	return string(definition.Metadata.Endpoints[0])
}

func TestSettingsLieOverEachOther(t *testing.T) {
	s := newSite(t, `CREATE STREAM demo () WITH (DATASOURCE = "in", CONF_KEY = "plant", EXTRA = '{"PASSWORD": "from extra", "colour": "red"}')`)
	s.place.Environment = []string{"MQTT_SOURCE__DEFAULT__QOS=2", "MQTT_SOURCE__DEFAULT__USERNAME=1234", "MQTT_SOURCE__DEFAULT__SERVER=tcp://a:1", "HOME=/"}
	s.key("mqtt", "plant", `{"server": "tcp://b:1", "password": "from the key"}`)
	rule, err := translate.Rule(s.catalog, s.rule("r", `SELECT * FROM demo`), s.place)
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"id": "source_demo", "type": "endpoint/streamMqtt", "routers": [{"from": {"path": "in"}, "to": {"path": "r:query"}}],
		"configuration": {"server": "tcp://b:1", "qos": 2, "username": "1234", "password": "from extra"}
	}`, firstEndpoint(t, rule.Chain))
	assert.Equal(t, []string{"stream demo: colour is no key that eKuiper reads here, and has no effect"}, rule.Notes)
	assert.NotContains(t, rule.SQL, "from extra")
}

func TestWhatCannotBeCarriedOverIsRefusedWithItsCause(t *testing.T) {
	s := newSite(t)
	outside := t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(string(s.place.Data), "link")))
	s.write("a.json", "{}")
	for options, cause := range map[string]string{
		`DATASOURCE = ""`:                                            "topic is required",
		`DATASOURCE = "a", FORMAT = "custom"`:                        "FORMAT is custom, which needs one of eKuiper's plugins",
		`DATASOURCE = "a", FORMAT = "protobuf", SCHEMAID = "none.A"`: "must name a schema that exists",
		`DATASOURCE = "a", EXTRA = '{"qos": "1"}'`:                   "qos must be a whole number",
		`DATASOURCE = "a", EXTRA = '{"connectionSelector": "none"}'`: "connection not found",
		`DATASOURCE = "a", EXTRA = '{"merger": "can"}'`:              "merger cannot be carried over",
		`DATASOURCE = "a", EXTRA = '{"rootCaPath": "/etc/ca.pem"}'`:  "rootCaPath leads outside the data folder",
		`TYPE = "random"`:                                                             "make up rows with the type simulator",
		`TYPE = "modbus"`:                                                             "Weir loads no plugins",
		`TYPE = "file", DATASOURCE = "none.json"`:                                     "not exist",
		`TYPE = "file", DATASOURCE = "../../a.json"`:                                  "leads outside the data folder",
		`TYPE = "file", DATASOURCE = "link/a.json"`:                                   "leads outside the data folder",
		`TYPE = "file", DATASOURCE = "a.json", EXTRA = '{"fileType": "parquet"}'`:     "Weir reads no Parquet",
		`TYPE = "sql", EXTRA = '{"dburl": "sqlserver://u:hunter2@h", "interval": 1}'`: "no driver for sqlserver",
		`TYPE = "edgex", EXTRA = '{"type": "nats-core"}'`:                             "only through mqtt or redis",
		`TYPE = "video", EXTRA = '{"inputArgs": {"f": "concat"}}'`:                    "inputArgs cannot be carried over",
	} {
		s.create("CREATE STREAM demo () WITH (" + options + ")")
		_, err := translate.Rule(s.catalog, s.rule("r", `SELECT * FROM demo`), s.place)
		require.ErrorContains(t, err, cause, options)
		assert.Regexp(t, "^stream demo: ", err.Error())
		assert.NotContains(t, err.Error(), "hunter2")
	}

	s.create(`CREATE STREAM demo () WITH (DATASOURCE = "a")`)
	for text, cause := range map[string]string{
		`{"graph": {"nodes": {}}}`:                                                            "graph rules cannot be carried over",
		`{"sql": "SELECT * FROM demo"}`:                                                       "Missing rule actions",
		`{"sql": "SELECT * FROM none", "actions": [{"nop": {}}]}`:                             "fail to get stream none",
		`{"sql": "SELECT a,\n  nope(a) FROM demo", "actions": [{"nop": {}}]}`:                 "line 2, column 3",
		`{"sql": "SELECT * FROM demo", "actions": [{"nop": {}}, {"modbus": {}}]}`:             "action 2 (modbus): ",
		`{"sql": "SELECT * FROM demo", "actions": [{"nop": {}}], "options": {"debug": "on"}}`: "options: debug must be true or false",
	} {
		rule, err := catalog.ParseRule("r", []byte(text))
		require.NoError(t, err)
		_, err = translate.Rule(s.catalog, rule, s.place)
		assert.ErrorContains(t, err, cause)
	}
}

func TestEveryOptionOfARuleIsKnown(t *testing.T) {
	s := newSite(t, `CREATE STREAM demo () WITH (DATASOURCE = "a", TIMESTAMP = "ts")`)
	s.catalog.TimeZone = "Asia/Shanghai"
	rule := s.rule("r", `SELECT count(*) FROM demo GROUP BY SLIDINGWINDOW(ss, 1, 1)`)
	rule.Options = object(t, `{
		"isEventTime": true, "lateTolerance": "2s", "sendNilField": true, "sendMetaToSink": true, "sendError": true, "debug": true,
		"qos": 2, "checkpointInterval": 300000, "concurrency": 2, "bufferLength": 10, "disableBufferFullDiscard": true, "notifySub": true,
		"enableSaveStateBeforeStop": true, "forceExitTimeout": "5s", "restartStrategy": {"attempts": 3, "delay": 1000}, "experiment": {"useSliceTuple": true},
		"planOptimizeStrategy": {"enableIncrementalWindow": true, "windowOption": {"enableSendSlidingWindowTwice": true}}, "cron": "* * * * *", "duration": "10s"
	}`)
	managed, err := translate.Rule(s.catalog, rule, s.place)
	require.NoError(t, err)
	assert.Empty(t, managed.Notes)
	assert.False(t, managed.IsDisabled)
	assert.Contains(t, string(managed.Chain.JSON), `"debugMode": true`)
	assert.Contains(t, managed.SQL, `WITH (isEventTime = "true", lateTolerance = "2000", sendNilField = "true", sendMetaToSink = "true", enableSendSlidingWindowTwice = "true", TIMEZONE = "Asia/Shanghai")`)

	s.place.IsManaged = false
	unmanaged, err := translate.Rule(s.catalog, rule, s.place)
	require.NoError(t, err)
	assert.Contains(t, string(unmanaged.Chain.JSON), `"disabled": true`)
}

func TestAnyNameMakesAnID(t *testing.T) {
	s := newSite(t, "CREATE STREAM `a:b/#` () WITH (TYPE = \"simulator\", SHARED = \"true\", EXTRA = '{\"data\": [{\"n\": 1}]}')")
	rule := s.rule("r", "SELECT n, rule_id() AS id FROM `a:b/#`")
	rule.ID = "../锅炉 1"
	assert.Equal(t, "_x2e__x2e__x2f_锅炉_x20_1", s.start(rule).Chain.ID)
	s.expect("r", `{"id":"../锅炉 1","n":1}`)
}
