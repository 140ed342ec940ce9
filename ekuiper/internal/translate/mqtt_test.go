package translate_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/testserver"
)

// mqttSite has a broker, to which the environment leads the key default.
func mqttSite(t *testing.T, statements ...string) (*site, *testserver.Publisher) {
	t.Helper()
	address := testserver.Mosquitto(t)
	s := newSite(t, statements...)
	s.place.Environment = []string{"MQTT_SOURCE__DEFAULT__SERVER=tcp://" + address, "EDGEX__DEFAULT__SERVER=127.0.0.1", "EDGEX__DEFAULT__PORT=" + address[len("127.0.0.1:"):]}
	return s, testserver.NewPublisher(t, address)
}

func TestMQTTTopicsAndMetadata(t *testing.T) {
	t.Parallel()
	s, broker := mqttSite(t, `CREATE STREAM demo (t FLOAT, unit STRING) WITH (DATASOURCE = "a/+,b")`)
	s.run("r", `SELECT t, meta(topic) AS topic, meta(qos) AS qos, rule_id() AS rule FROM demo WHERE t > 20; -- hot`)
	broker.Publish("a/1", 1, `{"t": 10}`, `{"t": 21.5}`)
	broker.Publish("b", 1, `[{"t": 30}]`)
	s.expect("r", `{"qos":1,"rule":"r","t":21.5,"topic":"a/1"}`, `{"qos":1,"rule":"r","t":30,"topic":"b"}`)
}

func TestOnlyAStoppedRuleMissesMessages(t *testing.T) {
	t.Parallel()
	s, broker := mqttSite(t, `CREATE STREAM demo () WITH (DATASOURCE = "in")`, `CREATE STREAM kept () WITH (DATASOURCE = "in", EXTRA = '{"enableClientSession": true}')`)
	plain, kept := s.run("plain", `SELECT n FROM demo`), s.run("kept", `SELECT n FROM kept`)
	require.NoError(t, s.folder.Close())
	broker.Publish("in", 1, `{"n": 1}`)
	s.open()
	s.expect("plain", `{"n":1}`)
	s.expect("kept", `{"n":1}`)

	s.stop(plain)
	s.stop(kept)
	broker.Publish("in", 1, `{"n": 2}`)
	s.save(plain)
	s.save(kept)
	broker.Publish("in", 1, `{"n": 3}`)
	s.expect("plain", `{"n":3}`)
	s.expect("kept", `{"n":2}`, `{"n":3}`)
}

func TestASessionThatCouldNotBeEndedIsEndedAtTheNextStart(t *testing.T) {
	t.Parallel()
	server, s := testserver.MosquittoWith(t), newSite(t, `CREATE STREAM demo () WITH (DATASOURCE = "in")`)
	s.key("mqtt", "default", `{"server": "tcp://%s"}`, server.Address)
	rule := s.run("r", `SELECT n FROM demo`)
	server.Stop()
	s.stop(rule)
	server.Start()
	broker := testserver.NewPublisher(t, server.Address)
	broker.Publish("in", 1, `{"n": 1}`)
	s.save(rule)
	broker.Publish("in", 1, `{"n": 2}`)
	s.expect("r", `{"n":2}`)
}

func TestASharedStreamHasOneReaderAndLosesNothing(t *testing.T) {
	t.Parallel()
	// Two readers would each get a share of the messages, and take the client id from each other.
	s, broker := mqttSite(t, `CREATE STREAM demo () WITH (DATASOURCE = "$share/g/in/#", SHARED = "true", EXTRA = '{"clientid": "one"}')`)
	each, sum := s.run("each", `SELECT n, meta(topic) AS topic FROM demo`), s.run("sum", `SELECT sum(n) AS total FROM demo GROUP BY COUNTWINDOW(3)`)
	assert.Equal(t, each.Shared, sum.Shared)
	broker.Publish("in/a", 1, `{"n": 1}`)
	s.expect("each", `{"n":1,"topic":"in/a"}`)

	require.NoError(t, s.folder.Close())
	broker.Publish("in/b", 1, `{"n": 2}`, `{"n": 4}`)
	s.open()
	s.expect("each", `{"n":2,"topic":"in/b"}`, `{"n":4,"topic":"in/b"}`)
	s.expect("sum", `{"total":7}`)
}

func TestAnUpdateKeepsTheState(t *testing.T) {
	t.Parallel()
	s, broker := mqttSite(t, `CREATE STREAM demo () WITH (DATASOURCE = "in", TIMESTAMP = "ts")`)
	rule := s.rule("r", `SELECT sum(n) AS total FROM demo GROUP BY TUMBLINGWINDOW(ss, 10)`)
	rule.Options = object(t, `{"isEventTime": true, "lateTolerance": 0}`)
	s.start(rule)
	broker.Publish("in", 1, `{"n": 1, "ts": 1700000001000}`)
	s.awaitTaken("r", "demo", 1)
	rule.SQL = `SELECT sum(n) AS renamed, window_end() AS until FROM demo GROUP BY TUMBLINGWINDOW(ss, 10)`
	s.start(rule)
	broker.Publish("in", 1, `{"n": 2, "ts": 1700000002000}`, `{"n": 4, "ts": 1700000030000}`)
	s.expect("r", `{"renamed":3,"until":1700000010000}`)
}

func TestStreamsAndTablesOnOneTopicAreToldApart(t *testing.T) {
	t.Parallel()
	s, broker := mqttSite(t,
		`CREATE STREAM l () WITH (DATASOURCE = "in/l", SHARED = "true")`, `CREATE STREAM r () WITH (DATASOURCE = "in/#", FORMAT = "urlencoded")`,
		`CREATE TABLE latest () WITH (TYPE = "mqtt", DATASOURCE = "limits", RETAIN_SIZE = "2")`)
	s.run("scan", `SELECT n, most FROM l INNER JOIN latest ON l.id = latest.id`)
	broker.Publish("limits", 1, `{"id": "a", "most": 1}`, `{"id": "a", "most": 2}`, `{"id": "b", "most": 3}`)
	s.awaitTaken("scan", "latest", 3)
	s.run("both", `SELECT l.n, r.unit FROM l INNER JOIN r ON l.id = r.id GROUP BY SLIDINGWINDOW(mi, 1)`)
	broker.Publish("in/r", 1, `id=a&unit=kg`)
	s.awaitTaken("both", "r", 1)
	broker.Publish("in/l", 1, `{"id": "a", "n": 7}`)
	s.expect("scan", `{"most":2,"n":7}`)
	s.expect("both", `{"n":7,"unit":"kg"}`)
}

func TestFormats(t *testing.T) {
	t.Parallel()
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(`{"n": 1}`))
	require.NoError(t, err)
	require.NoError(t, packer.Close())
	s, broker := mqttSite(t)
	schema := `syntax = "proto3"; enum Mode { OFF = 0; ON = 1; } message Reading { int32 n = 1; Mode mode = 2; }`
	s.catalog.Schemas["plant"] = catalog.Schema{Content: schema}
	s.write("schemas/protobuf/plant.proto", schema)
	for name, c := range map[string]struct {
		fields, options string
		payloads        []string
		want            string
	}{
		"binary":    {"", `FORMAT = "BINARY"`, []string{"\x00\xff"}, `{"self":"AP8="}`},
		"named":     {"image BYTEA", `FORMAT = "binary"`, []string{"hi"}, `{"image":"aGk="}`},
		"delimited": {"", `FORMAT = "delimited", DELIMITER = "::"`, []string{`1::"a::`}, `{"col0":"1","col1":"\"a","col2":""}`},
		"columns":   {"n BIGINT", `FORMAT = "delimited", EXTRA = '{"fields": ["n"]}'`, []string{`1,2`}, `{"n":"1"}`},
		"form":      {"", `FORMAT = "urlencoded"`, []string{`a=1&b=x+y&b=z`}, `{"a":"1","b":["x y","z"]}`},
		"protobuf":  {"", `FORMAT = "protobuf", SCHEMAID = "plant.Reading"`, []string{"\x08\x07\x10\x01"}, `{"mode":1,"n":7}`},
		"strict":    {`n BIGINT, unit STRING DEFAULT "k\"g"`, `STRICT_VALIDATION = "true"`, []string{`{}`, `{"n": 1}`}, `{"n":1,"unit":"k\"g"}`},
		"gzip":      {"", `EXTRA = '{"decompression": "gzip"}'`, []string{packed.String()}, `{"n":1}`},
		"payload": {
			"", `EXTRA = '{"payloadFormat": "protobuf", "payloadSchemaId": "plant.Reading", "payloadField": "data"}'`,
			[]string{`{"id": "a", "data": "CAc="}`}, `{"id":"a","mode":0,"n":7}`,
		},
		"frames": {
			"", `EXTRA = '{"payloadFormat": "json", "payloadBatchField": "frames", "payloadField": "data"}'`,
			[]string{`{"id": "a", "frames": [{"data": "{\"n\": 1}", "bus": 2}, {"data": "eyJtIjoyfQ=="}]}`}, `{"bus":2,"id":"a","m":2,"n":1}`,
		},
		"merged": {
			"", `EXTRA = '{"interval": 20, "mergeField": "id"}'`,
			[]string{`[{"id": 1, "t": 20}, {"id": 2, "h": 80}, {"id": 1, "t": 30}]`}, `{"h":80,"id":1,"t":30}`,
		},
	} {
		s.create(fmt.Sprintf("CREATE STREAM `%s` (%s) WITH (DATASOURCE = %[1]q, %[3]s)", name, c.fields, c.options))
		s.run(name, "SELECT * FROM `"+name+"`")
		broker.Publish(name, 1, c.payloads...)
		s.expect(name, c.want)
	}
}

func TestSendError(t *testing.T) {
	t.Parallel()
	s, broker := mqttSite(t, `CREATE STREAM demo () WITH (DATASOURCE = "in", TIMESTAMP = "ts")`, `CREATE STREAM form () WITH (DATASOURCE = "form", FORMAT = "urlencoded")`)
	rule := s.rule("r", `SELECT n + 1 AS m FROM demo`)
	rule.Options = object(t, `{"sendError": true}`)
	rule.Actions[0]["rest"]["dataTemplate"] = `m is {{.m}}`
	s.start(rule)
	broker.Publish("in", 1, `{"n": "x"}`)
	assert.Regexp(t, `^\{"error":".*cannot take.*"\}$`, s.await("r", 1)[0])
	broker.Publish("in", 1, `{broken`)
	assert.Regexp(t, `^\{"error":".*JSON.*"\}$`, s.await("r", 1)[0])
	broker.Publish("in", 1, `{"n": 1}`)
	s.expect("r", `m is 2`)

	rule.SQL = `SELECT * FROM form`
	s.start(rule)
	broker.Publish("form", 1, `%zz`)
	assert.Contains(t, s.await("r", 1)[0], `{"error":"format urlencoded: `)

	rule.SQL, rule.Options = `SELECT sum(n) AS m FROM demo GROUP BY TUMBLINGWINDOW(ss, 1)`, object(t, `{"sendError": true, "isEventTime": true}`)
	s.start(rule)
	broker.Publish("in", 1, `{"n": 1, "ts": 1700000000500}`, `{"n": 2, "ts": 1700000010500}`, `{"n": 9, "ts": 1700000000600}`, `{"n": 4, "ts": 1700000020500}`)
	s.expect("r", `m is 1`, `m is 2`) // the late row is no error
}

func TestTextStaysText(t *testing.T) {
	t.Setenv("PLANT", "expanded")
	const text = "${global.PLANT}/${ruleChain.id}/${$}"
	s, broker := mqttSite(t, `CREATE STREAM demo () WITH (DATASOURCE = "`+text+`", FORMAT = "delimited", EXTRA = '{"fields": ["${ruleChain.id}"]}')`)
	s.catalog.Scripts["tag"] = catalog.Script{Script: "function tag(x) { const vars = {x}; return `<${vars.x}>` }"}
	s.run("r", "SELECT \""+text+"\" AS a, tag(meta(topic)) AS b, `${ruleChain.id}` AS c FROM demo")
	broker.Publish(text, 1, "cell")
	assert.JSONEq(t, fmt.Sprintf(`{"a":%q,"b":"<%s>","c":"cell"}`, text, text), s.await("r", 1)[0])
}

func TestANamedConnectionWithTLS(t *testing.T) {
	t.Parallel()
	server, s := testserver.SecureMosquitto(t), newSite(t, `CREATE STREAM demo () WITH (DATASOURCE = "in", CONF_KEY = "Plant")`)
	certificate, err := os.ReadFile(server.Certificate.File)
	require.NoError(t, err)
	key, err := os.ReadFile(server.Certificate.KeyFile)
	require.NoError(t, err)
	s.write("uploads/client.pem", string(certificate))
	s.key("mqtt", "Plant", `{"connectionSelector": "broker", "server": "tcp://127.0.0.1:1"}`)
	s.catalog.Connections["broker"] = catalog.Connection{Type: "mqtt", Props: catalog.Props{
		"server": server.URL, "username": "weir", "password": testserver.Password, "clientid": "gw", "protocolVersion": "5", "insecureSkipVerify": true,
		"certificationPath": "/kuiper/data/uploads/client.pem", "privateKeyRaw": base64.StdEncoding.EncodeToString(key),
	}}
	first := s.run("first", `SELECT n FROM demo`)
	s.run("second", `SELECT n FROM demo`)
	testserver.NewPublisher(t, server.Address).Publish("in", 1, `{"n": 1}`)
	s.expect("first", `{"n":1}`)
	s.expect("second", `{"n":1}`)
	assert.Equal(t, []string{`stream demo: clientid becomes "gw-first-demo", since each stream has a connection of its own`}, first.Notes)

	shown, err := host.Mask(first.Chain.JSON)
	require.NoError(t, err)
	assert.NotContains(t, string(shown), "PRIVATE KEY")
}

func TestEdgeX(t *testing.T) {
	t.Parallel()
	s, broker := mqttSite(t, `CREATE STREAM events () WITH (TYPE = "edgex")`)
	s.run("r", `SELECT rpm, meta(deviceName) AS device, meta(rpm->valueType) AS kind FROM events`)
	broker.Publish("edgex/rules-events", 1, `{"payload": {"deviceName": "pump", "readings": [{"resourceName": "rpm", "valueType": "Int32", "value": "900"}]}}`)
	s.expect("r", `{"device":"pump","kind":"Int32","rpm":900}`)
}

func TestARuleTestMocksSomeStreamsAndTakesNothing(t *testing.T) {
	t.Parallel()
	s, _ := mqttSite(t, `CREATE STREAM demo () WITH (DATASOURCE = "in", SHARED = "true", FORMAT = "delimited", EXTRA = '{"clientid": "one"}')`)
	unmocked, err := translate.Test(s.catalog, catalog.Rule{ID: "t", SQL: `SELECT * FROM demo`}, s.place, nil)
	require.NoError(t, err)
	assert.Empty(t, unmocked.Shared)
	assert.NotContains(t, string(unmocked.Chain.JSON), "clientId")

	mocked, err := translate.Test(s.catalog, s.rule("t", `SELECT n FROM demo`), s.place, map[string]translate.Mock{"demo": object(t, `{"data": [{"n": 1}, {"n": 2}], "interval": 1, "loop": false}`)})
	require.NoError(t, err)
	s.save(mocked)
	s.expect("t", `{"n":1}`, `{"n":2}`)
}
