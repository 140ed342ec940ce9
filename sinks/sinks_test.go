package sinks

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sinks/streamtofile"
	"github.com/weirsql/weir/sinks/streamtohttp"
	"github.com/weirsql/weir/sinks/streamtokafka"
	"github.com/weirsql/weir/sinks/streamtomqtt"
	"github.com/weirsql/weir/sinks/streamtosql"
)

type keys = testchain.Keys

// durable gives each row back as a result of a node that keeps its state in a folder.
func durable(dir string) testchain.Node {
	return testchain.Node{Type: "x/streamAggregator", Relation: "stream_event", Keys: keys{
		"sql": "SELECT max(id) AS id FROM s GROUP BY CountingWindow(1)", "stateDir": dir,
	}}
}

// passing gives a sink its rows as they are, and a place for dead letters.
var passing = testchain.Node{Type: "x/streamTransform", Keys: keys{"sql": "SELECT * FROM s"}}

func sendIDs(c *testchain.Chain, from, to int) (ids []int) {
	for id := from; id <= to; id++ {
		c.Send(fmt.Sprintf(`{"id":%d}`, id))
		ids = append(ids, id)
	}
	return ids
}

func awaitDelivery(t *testing.T, c *testchain.Chain) {
	t.Helper()
	testchain.Await(t, func() bool {
		figures := weir.Metrics(c)[0]
		return figures.QueueDepth == 0 && figures.BacklogRows == 0
	}, "the delivery: %s", lazily(c.Log))
}

type lazily func() string

func (l lazily) String() string { return l() }

func deadLetters(t *testing.T, c *testchain.Chain) (letters []string) {
	t.Helper()
	all, err := weir.DeadLetters(c)
	require.NoError(t, err)
	for _, letter := range all {
		letters = append(letters, letter.Message.GetData()+" "+letter.Error)
	}
	return letters
}

// checkOnce has the same results sent twice, as a crash does that comes between their writing and the SQL node's note of that.
func checkOnce(t *testing.T, sink testchain.Node, takeAway, bringBack func(), written func() []int) {
	t.Helper()
	dir, before := t.TempDir(), t.TempDir()
	takeAway()
	c := testchain.Start(t, durable(dir), sink)
	want := sendIDs(c, 1, 20)
	c.AwaitLog("sent again")
	testchain.StopSoon(c)
	require.NoError(t, os.CopyFS(before, os.DirFS(dir)))

	c = testchain.Start(t, durable(dir), sink)
	bringBack()
	awaitDelivery(t, c)
	require.Equal(t, want, written())
	testchain.StopSoon(c)

	c = testchain.Start(t, durable(before), sink)
	want = append(want, sendIDs(c, 21, 22)...)
	awaitDelivery(t, c)
	assert.Equal(t, want, written())
	assert.Empty(t, deadLetters(t, c))
	figures := weir.Sinks(c)[0]
	assert.Equal(t, []int64{2, 20}, []int64{figures.Written, figures.Repeats})
}

func TestABadConfigurationIsRefusedWithNoSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	for want, node := range map[string]testchain.Node{
		"path is required":                 {Type: streamtofile.Type},
		`path has "%Q"`:                    {Type: streamtofile.Type, Keys: keys{"path": path + "%Q"}},
		"can only have ${msg.field}":       {Type: streamtofile.Type, Keys: keys{"path": path + "${device}"}},
		"cannot have ., ..":                {Type: streamtofile.Type, Keys: keys{"path": path + "/${msg.a}/../x"}},
		"need rollBytes":                   {Type: streamtofile.Type, Keys: keys{"path": path, "gzip": true}},
		"batchSize is 0":                   {Type: streamtofile.Type, Keys: keys{"path": path, "batchSize": 0}},
		`linger is "-1s"`:                  {Type: streamtofile.Type, Keys: keys{"path": path, "linger": "-1s"}},
		"cannot choose the server":         {Type: streamtohttp.Type, Keys: keys{"url": "http://me:secret@127.0.0.1${msg.a}/x"}},
		"url must be":                      {Type: streamtohttp.Type, Keys: keys{"url": "me:secret@127.0.0.1"}},
		"HTTP does not allow":              {Type: streamtohttp.Type, Keys: keys{"url": "http://127.0.0.1", "headers": keys{"Key": "secret\n"}}},
		"Host cannot read the row":         {Type: streamtohttp.Type, Keys: keys{"url": "http://127.0.0.1", "headers": keys{"host": "${msg.a}"}}},
		"needs the protocolVersion 5":      {Type: streamtomqtt.Type, Keys: keys{"server": "127.0.0.1", "topic": "a", "userProperties": keys{"a": "b"}}},
		"keepFields and dropFields":        {Type: streamtofile.Type, Keys: keys{"path": path, "keepFields": "a", "dropFields": "b"}},
		"cannot go with stamp":             {Type: streamtofile.Type, Keys: keys{"path": path, "rollRows": 2, "stamp": "prefix", "keepFiles": 1}},
		`function "env" not defined`:       {Type: streamtofile.Type, Keys: keys{"path": path, "dataTemplate": `{{env "HOME"}}`}},
		"needs the key measurement":        {Type: streamtohttp.Type, Keys: keys{"url": "http://127.0.0.1", "format": "influx"}},
		"wildcards":                        {Type: streamtomqtt.Type, Keys: keys{"server": "127.0.0.1", "topic": "a/#"}},
		"qos is 3":                         {Type: streamtomqtt.Type, Keys: keys{"server": "127.0.0.1", "topic": "a", "qos": 3}},
		"server must be":                   {Type: streamtomqtt.Type, Keys: keys{"server": "tcp://me:secret@", "topic": "a"}},
		"topic is required":                {Type: streamtokafka.Type, Keys: keys{"server": "127.0.0.1:1"}},
		"up to 249 letters":                {Type: streamtokafka.Type, Keys: keys{"server": "127.0.0.1:1", "topic": "a/${msg.b}"}},
		"with no scheme":                   {Type: streamtokafka.Type, Keys: keys{"server": "SASL_SSL://me:secret@127.0.0.1:1", "topic": "a"}},
		"both username and password":       {Type: streamtokafka.Type, Keys: keys{"server": "127.0.0.1:1", "topic": "a", "password": "secret"}},
		"maxMessageBytes is 5":             {Type: streamtokafka.Type, Keys: keys{"server": "127.0.0.1:1", "topic": "a", "maxMessageBytes": 5}},
		"table is":                         {Type: streamtosql.Type, Keys: keys{"driver": "sqlite", "dsn": path}},
		"dsn is that of a server":          {Type: streamtosql.Type, Keys: keys{"driver": "sqlite", "dsn": "postgres://me:secret@127.0.0.1", "table": "t"}},
		`followChanges is "yes"`:           {Type: streamtomqtt.Type, Keys: keys{"server": "127.0.0.1", "topic": "a", "followChanges": "yes"}},
		"key must say which record":        {Type: streamtokafka.Type, Keys: keys{"server": "127.0.0.1:1", "topic": "a", "followChanges": "always"}},
		"key must say which row":           {Type: streamtosql.Type, Keys: keys{"driver": "sqlite", "dsn": path, "table": "t", "followChanges": "always"}},
		`key has "id", which is not among`: {Type: streamtosql.Type, Keys: keys{"driver": "sqlite", "dsn": path, "table": "t", "key": "id", "columns": "a"}},
	} {
		_, err := testchain.Load(t, testchain.DSL(t, node), nil)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
	assert.NoFileExists(t, path)
}

func TestEachSinkHasAForm(t *testing.T) {
	forms := rulego.Registry.GetComponentForms()
	for nodeType, want := range map[string]string{streamtofile.Type: "rollEvery", streamtosql.Type: "createTable", streamtomqtt.Type: "each", streamtohttp.Type: "measurement", streamtokafka.Type: "mechanism"} {
		var names []string
		for _, field := range forms[nodeType].Fields {
			names = append(names, field.Name)
		}
		assert.Subset(t, names, []string{want, "batchSize"}, nodeType)
		assert.Equal(t, nodeType != streamtofile.Type && nodeType != streamtohttp.Type, slices.Contains(names, "followChanges"), nodeType)
	}
}

func TestRowsThatCannotBeWrittenLeaveByFailureIfNoSQLNodeKeepsThem(t *testing.T) {
	dir := t.TempDir()
	c := testchain.Start(t, testchain.Node{Type: streamtofile.Type, Keys: keys{"path": dir + "/${msg.d}.jsonl"}})
	assert.Equal(t, types.Success, c.Send(`{"d":"a"}`).Relation)
	assert.Equal(t, types.Success, c.Send(` [ ] `).Relation)
	for payload, refused := range map[string]string{`[{"d":"a"},7,{"v":1}]`: `[7,{"v":1}]`, `{"d":`: `{"d":`, `{"d":null}`: `{"d":null}`} {
		ending := c.Send(payload)
		assert.Equal(t, types.Failure+" "+refused, ending.Relation+" "+ending.Data)
	}
	assert.Equal(t, strings.Repeat(`{"d":"a"}`+"\n", 2), readFile(t, dir+"/a.jsonl"))
}

func TestTheRowsOfAMessagePartBetweenSuccessAndFailure(t *testing.T) {
	dir := t.TempDir()
	c := testchain.Start(t, toFile(keys{"path": dir + "/${msg.d}"}), toFile(keys{"path": dir + "/copy"}))
	c.Send(`[{"d":"a"},{"v":1}]`)
	assert.Equal(t, `[{"v":1}]`, c.AwaitEndings(types.Failure, 1)[0].Data)

	c = testchain.Start(t, passing, toFile(keys{"path": dir + "/${msg.d}"}), toFile(keys{"path": dir + "/copy"}))
	c.Send(`[{"d":"b"},{"v":2}]`)
	c.Send(`{"v":3}`)
	assert.Len(t, deadLetters(t, c), 2)
	assert.Equal(t, `{"d":"a"}`+"\n"+`{"d":"b"}`+"\n", readFile(t, dir+"/copy"))
}
