package translate_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/internal/testserver"
)

// simulated returns the statement of a stream that gives some rows once.
func simulated(name, rows string) string {
	return fmt.Sprintf(`CREATE STREAM %s () WITH (TYPE = "simulator", EXTRA = '{"data": [%s], "interval": 1, "loop": false}')`, name, rows)
}

func TestRulesInSeriesThroughMemory(t *testing.T) {
	t.Parallel()
	s := newSite(t, simulated("demo", `{"n": 1}, {"n": 2}`), `CREATE STREAM doubled () WITH (TYPE = "memory", DATASOURCE = "out/#", SHARED = "true")`)
	s.run("second", `SELECT sum(m) AS total, last_value(meta(topic), true) AS topic FROM doubled GROUP BY COUNTWINDOW(2)`)
	s.start(catalog.Rule{ID: "first", SQL: `SELECT n * 2 AS m FROM demo`, Actions: []map[string]catalog.Props{{"memory": {"topic": "out/a"}}}})
	s.expect("second", `{"topic":"out/a","total":6}`)
}

func TestAMemoryLookupTable(t *testing.T) {
	t.Parallel()
	s := newSite(t,
		simulated("changes", `{"op": "insert", "id": 1, "name": "a"}, {"op": "insert", "id": 2, "name": "b"}, {"op": "update", "id": 2, "name": "c"}, {"op": "delete", "id": 1}`),
		simulated("readings", `{"id": 1}, {"id": 2}`), `CREATE STREAM demo () WITH (TYPE = "memory", DATASOURCE = "readings")`,
		`CREATE TABLE devices () WITH (TYPE = "memory", DATASOURCE = "devices", KIND = "lookup", KEY = "id")`)
	s.run("r", `SELECT demo.id, devices.name FROM demo LEFT JOIN devices ON demo.id = devices.id`)
	s.start(catalog.Rule{ID: "fill", SQL: `SELECT * FROM changes`, Actions: []map[string]catalog.Props{{"memory": {"topic": "devices", "rowkindField": "op", "keyField": "id"}}}})
	s.awaitTaken("r", "devices", 4)
	s.start(catalog.Rule{ID: "feed", SQL: `SELECT * FROM readings`, Actions: []map[string]catalog.Props{{"memory": {"topic": "readings"}}}})
	s.expect("r", `{"id":1}`, `{"id":2,"name":"c"}`)
}

func TestFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for name, c := range map[string]struct {
		content, options, extra string
		want                    []string
	}{
		"array":   {`[{"n": 1}, {"n": 2}]`, ``, `{}`, []string{`{"n":1}`, `{"n":2}`}},
		"again":   {`{"n": 1}`, ``, `{"interval": 5}`, []string{`{"n":1}`, `{"n":1}`, `{"n":1}`}},
		"lines":   {"a;1\nb;2\n", `FORMAT = "delimited", DELIMITER = ";",`, `{"fileType": "lines", "sendInterval": 1}`, []string{`{"col0":"a","col1":"1"}`, `{"col0":"b","col1":"2"}`}},
		"header":  {"title\nid, t\n007, 1.5\n8,\ntotal", ``, `{"fileType": "csv", "hasHeader": true, "ignoreStartLines": 1, "ignoreEndLines": 1}`, []string{`{"id":"007","t":"1.5"}`, `{"id":"8","t":""}`}},
		"cells":   {"a;\"b;c\"\n", `DELIMITER = ";",`, `{"fileType": "csv"}`, []string{`{"cols0":"a","cols1":"b;c"}`}},
		"columns": {"a,1\n", ``, `{"fileType": "csv", "columns": ["id", "n"]}`, []string{`{"id":"a","n":"1"}`}},
		"raw":     {"\x00\n\xff", `FORMAT = "binary",`, `{"fileType": "raw"}`, []string{`{"self":"AAr/"}`}},
	} {
		s.write(name+".txt", c.content)
		s.create(fmt.Sprintf("CREATE STREAM `%s` () WITH (TYPE = \"file\", DATASOURCE = \"%[1]s.txt\", %s EXTRA = '%s')", name, c.options, c.extra))
		rule := s.run(name, "SELECT * FROM `"+name+"`")
		s.expect(name, c.want...)
		assert.Empty(t, rule.Notes, name)
		s.stop(rule)
	}
}

func TestAFolderIsWatchedAndEmptied(t *testing.T) {
	t.Parallel()
	s := newSite(t, `CREATE STREAM inbox () WITH (TYPE = "file", CONF_KEY = "inbox")`)
	s.key("file", "inbox", `{"path": "data/in", "interval": 5, "actionAfterRead": 2, "moveTo": "data/done"}`)
	first := s.write("in/a.json", `[{"n": 1}]`)
	s.run("r", `SELECT n, meta(file) AS file FROM inbox`)
	s.expect("r", fmt.Sprintf(`{"file":%q,"n":1}`, first))
	second := s.write("in/b.json", `[{"n": 2}]`)
	s.expect("r", fmt.Sprintf(`{"file":%q,"n":2}`, second))
	s.until(func() bool {
		moved, _ := filepath.Glob(filepath.Join(string(s.place.Data), "done", "*.json")) // the pattern is valid
		return len(moved) == 2
	})
	assert.NoFileExists(t, first)
}

func TestTablesInFilesAndSettings(t *testing.T) {
	t.Parallel()
	s := newSite(t, simulated("demo", `{"id": "7"}`),
		`CREATE TABLE names () WITH (DATASOURCE = "names.json")`,
		`CREATE TABLE sites () WITH (DATASOURCE = "sites.csv", EXTRA = '{"fileType": "csv", "columns": ["id", "site"]}')`,
		`CREATE TABLE units () WITH (TYPE = "simulator", KIND = "lookup", EXTRA = '{"data": [{"id": "7", "unit": "kg"}]}')`)
	s.write("names.json", `[{"id": "7", "name": "pump"}]`)
	s.write("sites.csv", "7,12\n")
	s.run("r", `SELECT name, site, unit FROM demo INNER JOIN names ON demo.id = names.id INNER JOIN sites ON demo.id = sites.id INNER JOIN units ON demo.id = units.id`)
	s.expect("r", `{"name":"pump","site":"12","unit":"kg"}`)
}

func TestEachRowOfAnArrayHasItsOwnResultOfMatches(t *testing.T) {
	t.Parallel()
	s := newSite(t, `CREATE STREAM demo () WITH (DATASOURCE = "rows.json", TYPE = "file", EXTRA = '{"fileType": "lines"}')`, `CREATE TABLE owners () WITH (DATASOURCE = "owners.json")`)
	s.write("rows.json", `[{"id": 1}, {"id": 2}, {"id": 3}]`)
	s.write("owners.json", `[{"id": 1, "name": "a"}, {"id": 1, "name": "b"}, {"id": 3, "name": "c"}]`)
	rule := s.rule("r", `SELECT name FROM demo INNER JOIN owners ON demo.id = owners.id`)
	rule.Actions[0]["rest"]["sendSingle"] = false
	s.start(rule)
	s.expect("r", `[{"name":"a"},{"name":"b"}]`, `[{"name":"c"}]`)
}

func TestRedis(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	client := testserver.RedisClient(t, server)
	s := newSite(t, `CREATE STREAM demo () WITH (TYPE = "redisSub")`, `CREATE TABLE devices () WITH (TYPE = "redis", DATASOURCE = "0", KIND = "lookup")`)
	s.key("redisSub", "default", `{"address": %q, "channels": ["plant.*"]}`, server.Address)
	s.key("redis", "default", `{"addr": %q, "datatype": "string", "lookup": {"cache": true, "cacheTtl": "1h"}}`, server.Address)
	s.run("r", `SELECT demo.id, devices.name, meta(demo.channel) AS channel FROM demo LEFT JOIN devices ON demo.id = devices.id`)
	send := func(want string) {
		require.NoError(t, client.Publish(t.Context(), "plant.a", `{"id": 1000000}`).Err())
		s.expect("r", want)
	}
	send(`{"channel":"plant.a","id":1000000}`)
	require.NoError(t, client.Set(t.Context(), "1000000", `{"name": "pump"}`, 0).Err())
	send(`{"channel":"plant.a","id":1000000,"name":"pump"}`) // a miss is not cached
	require.NoError(t, client.Del(t.Context(), "1000000").Err())
	send(`{"channel":"plant.a","id":1000000,"name":"pump"}`) // and a row is
}

func TestSQL(t *testing.T) {
	t.Parallel()
	s := newSite(t, simulated("demo", `{"id": 2}`))
	db, err := sql.Open("sqlite", "file:"+filepath.Join(string(s.place.Data), "plant.db")+"?_pragma=busy_timeout(10000)")
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE readings (id INTEGER PRIMARY KEY, t REAL); INSERT INTO readings VALUES (1, 1.5), (2, 2.5), (3, 3.5)`)
	require.NoError(t, err)
	s.key("sql", "default", `{"url": "sqlite:data/plant.db", "interval": 10}`)
	s.key("sql", "indexed", `{"internalSqlQueryCfg": {"table": "Readings", "limit": 1, "indexFields": [{"indexField": "id", "indexValue": 1}]}}`)
	s.key("sql", "templated", `{"templateSqlQueryCfg": {"TemplateSql": "select id from readings where id > {{.id}} order by id limit 1", "indexField": "id", "indexValue": 2}}`)
	s.key("sql", "whole", `{"internalSqlQueryCfg": {"table": "readings", "limit": 1}}`)
	s.key("sql", "asked", `{"templateSqlQueryCfg": {"templateSql": "select id, t * 2 as t from readings where id = '{{.id}}'"}}`)
	for _, key := range []string{"indexed", "templated", "whole"} {
		s.create(fmt.Sprintf(`CREATE STREAM %s () WITH (TYPE = "sql", CONF_KEY = "%[1]s")`, key))
		assert.Empty(t, s.run(key, "SELECT id FROM "+key).Notes)
	}
	s.expect("whole", `{"id":1}`, `{"id":1}`)
	s.expect("indexed", `{"id":2}`, `{"id":3}`)
	_, err = db.Exec(`INSERT INTO readings VALUES (4, 4.5)`)
	require.NoError(t, err)
	s.expect("indexed", `{"id":4}`)
	s.expect("templated", `{"id":3}`, `{"id":4}`)

	s.create(`CREATE TABLE plain () WITH (TYPE = "sql", KIND = "lookup", DATASOURCE = "readings")`, `CREATE TABLE asked () WITH (TYPE = "sql", KIND = "lookup", CONF_KEY = "asked")`)
	s.run("r", `SELECT plain.t AS a, asked.t AS b FROM demo INNER JOIN plain ON demo.id = plain.id INNER JOIN asked ON demo.id = asked.id`)
	s.expect("r", `{"a":2.5,"b":5}`)

	s.key("sql", "typed", `{"templateSqlQueryCfg": {"templateSql": "select 21 as whole, 21.0 as real"}}`)
	s.create(`CREATE STREAM typed () WITH (TYPE = "sql", CONF_KEY = "typed")`)
	s.run("halves", `SELECT whole / 2 AS a, real / 2 AS b, real FROM typed`)
	s.expect("halves", `{"a":10,"b":10.5,"real":21}`)
	s.run("looked", `SELECT asked.t / 2 AS a, asked.id / 4 AS b FROM demo INNER JOIN asked ON demo.id = asked.id`)
	s.expect("looked", `{"a":2.5,"b":0}`)
}

func TestNeuronAndZeroMQ(t *testing.T) {
	t.Parallel()
	const xpub = 9
	neuron, publisher := testserver.NNG(t, "tcp", "pair0"), testserver.ZeroMQ(t, "tcp", xpub)
	neuron.Start()
	publisher.Start()
	s := newSite(t, `CREATE STREAM tags () WITH (TYPE = "neuron", SHARED = "true")`, `CREATE STREAM frames () WITH (TYPE = "zmq", DATASOURCE = "plant")`)
	s.key("neuron", "default", `{"url": %q}`, neuron.URL)
	s.key("zmq", "default", `{"server": %q}`, publisher.URL)
	s.run("tags", "SELECT node_name, `values`->t AS t FROM tags")
	s.run("frames", `SELECT n, meta(topic) AS topic FROM frames`)
	neuron.Send(`{"node_name": "plc", "values": {"t": 21.5}}`)
	publisher.ExpectSubscriptions(1)
	publisher.Send("plant/a", `{"n": 1}`)
	s.expect("tags", `{"node_name":"plc","t":21.5}`)
	s.expect("frames", `{"n":1,"topic":"plant/a"}`)
}

func TestVideo(t *testing.T) {
	t.Parallel()
	s := newSite(t, `CREATE STREAM camera () WITH (TYPE = "video", FORMAT = "binary", EXTRA = '{"url": "file:///kuiper/data/clip.mkv"}')`)
	testserver.RunFFmpeg(t, "-f", "lavfi", "-i", "color=s=32x32:r=1:d=1", "-c:v", "ffv1", filepath.Join(string(s.place.Data), "clip.mkv"))
	s.run("r", `SELECT self FROM camera`)
	assert.Regexp(t, `^\{"self":"/9j/`, s.await("r", 1)[0]) // as a JPEG starts
}

func TestKafkaLoads(t *testing.T) {
	t.Parallel()
	s := newSite(t, `CREATE STREAM demo () WITH (TYPE = "kafka", DATASOURCE = "readings")`)
	s.key("kafka", "default", `{"brokers": "127.0.0.1:1", "groupID": "g", "saslAuthType": "scram", "saslUserName": "u", "saslPassword": "p", "insecureSkipVerify": true}`)
	rule, err := translate.Rule(s.catalog, s.rule("r", `SELECT * FROM demo`), s.place)
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"id": "source_demo", "type": "endpoint/streamKafka", "routers": [{"from": {"path": "readings"}, "to": {"path": "r:query"}}],
		"configuration": {"server": "127.0.0.1:1", "groupId": "g", "mechanism": "SCRAM-SHA-512", "username": "u", "password": "p", "tls": true, "insecureSkipVerify": true}
	}`, firstEndpoint(t, rule.Chain))
	s.open()
	assert.Empty(t, s.folder.Check("r", rule.Chain.JSON).Findings)
}
