package action

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	_ "github.com/weirsql/weir/all"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/internal/testchain"
)

func propsOf(t *testing.T, text string) (properties catalog.Props) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte("{"+text+"}"), &properties))
	return properties
}

// nodeOf translates an action whose properties are the members of a JSON object.
func nodeOf(t *testing.T, sinkType, properties string, place Place) testchain.Node {
	t.Helper()
	translated, err := Translate(sinkType, propsOf(t, properties), place)
	require.NoError(t, err)
	return testchain.Node{Type: translated.Node.Type, Keys: translated.Node.Configuration}
}

// run sends results to an action through a query, which gives it a backlog and dead letters, and waits until they are written.
func run(t *testing.T, sinkType, properties string, place Place, results ...string) *testchain.Chain {
	t.Helper()
	query := testchain.Node{Type: "x/streamTransform", Keys: testchain.Keys{"sql": "SELECT * FROM s"}}
	c := testchain.Start(t, query, nodeOf(t, sinkType, properties, place))
	send(t, c, results...)
	require.NotContains(t, c.Log(), "unknown configuration key")
	return c
}

func send(t *testing.T, c *testchain.Chain, results ...string) {
	t.Helper()
	for _, result := range results {
		c.Send(result)
	}
	weir.Flush(c)
	testchain.Await(t, func() bool { return weir.Metrics(c)[0].BacklogRows == 0 }, "the delivery")
}

func deadLetters(t *testing.T, c *testchain.Chain) string {
	t.Helper()
	all, err := weir.DeadLetters(c)
	require.NoError(t, err)
	var letters []string
	for _, letter := range all {
		letters = append(letters, letter.Message.GetData()+" "+letter.Error)
	}
	return strings.Join(letters, "\n")
}

func TestWhatCannotBeCarriedOverIsRefusedWithItsCause(t *testing.T) {
	const mqtt = `"server":"tcp://127.0.0.1:1","topic":"a","password":"secret",`
	for want, action := range map[string][2]string{
		"use a rule test":                       {"logToMemory", ``},
		"its sinks are":                         {"plugin", ``},
		"server is required":                    {"mqtt", `"topic":"a"`},
		"sendSingle must be true or false":      {"mqtt", mqtt + `"sendSingle":"true"`},
		"encryption cannot be carried over":     {"mqtt", mqtt + `"encryption":"aes"`},
		"resendDestination cannot be carried":   {"mqtt", mqtt + `"enableCache":true,"resendAlterQueue":true,"resendDestination":"b"`},
		"resendIndicatorField cannot be":        {"mqtt", mqtt + `"enableCache":true,"resendIndicatorField":"late"`},
		"connection not found":                  {"mqtt", mqtt + `"connectionSelector":"lacking"`},
		"cannot both be set":                    {"log", `"fields":["a"],"excludeFields":["b"]`},
		"needs one of eKuiper's plugins":        {"log", `"format":"custom"`},
		"must be a protobuf schema that exists": {"log", `"format":"protobuf","schemaId":"a.B"`},
		"must be json if bodyType is json":      {"rest", `"method":"post","format":"delimited"`},
		"outside the data folder":               {"file", `"path":"../out/{{.a}}"`},
		"must be delimited when fileType":       {"file", `"path":"a","fileType":"csv"`},
		"rollingHook cannot be":                 {"file", `"path":"a","rollingHook":"s3"`},
		"keyField is required":                  {"memory", `"topic":"a","rowkindField":"op"`},
		"no driver for oracle":                  {"sql", `"dburl":"oracle://me:secret@127.0.0.1/a","table":"t"`},
	} {
		_, err := Translate(action[0], propsOf(t, action[1]), Place{Data: props.Folder(t.TempDir())})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestAnActionLiesOverItsResourceAndUnderItsConnection(t *testing.T) {
	place := Place{Rule: "r", Index: 1, Catalog: &catalog.Catalog{
		SinkKeys:       map[string]map[string]catalog.Props{"mqtt": {"usual": propsOf(t, `"qos":2,"topic":"a","username":"me"`)}},
		ConnectionKeys: map[string]map[string]catalog.Props{"mqtt": {"broker": propsOf(t, `"server":"tcp://127.0.0.1:2","clientid":"gate"`)}},
	}}
	translated, err := Translate("mqtt", propsOf(t, `"resourceId":"usual","connectionSelector":"broker","Topic":"b","server":"tcp://127.0.0.1:1",
		"enableCache":true,"maxDiskCache":5,"colour":"red"`), place)
	require.NoError(t, err)
	assert.Subset(t, translated.Node.Configuration, settings{"server": "tcp://127.0.0.1:2", "topic": "b", "qos": 2, "username": "me", "clientId": "gate-r-1"})
	require.Len(t, translated.Notes, 2)
	assert.Contains(t, translated.Notes[1], "colour")
}

func TestLogWritesEachResultAndNopOnlyCounts(t *testing.T) {
	assert.Equal(t, `sink result for rule test: [{"a":1}]`+"\n", run(t, "log", ``, Place{}, `{"a":1}`).Log())
	assert.Contains(t, run(t, "nop", `"log":true,"sendSingle":true,"dataTemplate":"{{.a}}"`, Place{}, `{"a":"x\ny"}`).Log(), `: "x\ny"`)
	c := run(t, "nop", ``, Place{}, `[{"a":1},{"a":2}]`)
	assert.Empty(t, c.Log())
	assert.EqualValues(t, 2, weir.Sinks(c)[0].Written)
}

func TestKafkaTakesTheKeysOfItsAction(t *testing.T) {
	node := nodeOf(t, "kafka", `"brokers":"127.0.0.1:1,127.0.0.1:2","topic":"t-{{.a}}","key":"{{.b}}","headers":{"c":"{{.c}}"},"sendSingle":true,
		"saslAuthType":"scram","saslUserName":"me","saslPassword":"p","insecureSkipVerify":true,"batchSize":5,"compression":"lz4"`, Place{})
	assert.Subset(t, node.Keys, settings{"mechanism": "SCRAM-SHA-512", "password": "p", "tls": true, "each": "row", "batchSize": 5})
	assert.NotContains(t, node.Keys, "gather")
	assert.Empty(t, testchain.Start(t, node).Log())
}
