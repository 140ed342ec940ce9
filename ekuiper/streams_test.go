package ekuiper

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStreamsAndTables(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const typed = `create stream typed (a bigint DEFAULT 3, l array(struct(p float))) WITH (datasource="t", shared="true", conf_key="k", version="2")`
	assert.Equal(t, "Stream typed is created.", s.do("POST /streams", object{"sql": typed}))
	s.declare(`CREATE STREAM passing () WITH (DATASOURCE="t", TEMP="true")`)
	s.do("POST /tables", object{"sql": `CREATE TABLE recent () WITH (TYPE="memory", DATASOURCE="r", RETAIN_SIZE="2")`})
	s.do("POST /tables", object{"sql": `CREATE TABLE names () WITH (TYPE="memory", DATASOURCE="n", KIND="lookup", KEY="id")`})
	s.do("PUT /tables/names", object{"sql": `CREATE TABLE names (id bigint) WITH (TYPE="memory", DATASOURCE="n", KIND="lookup", KEY="id")`})
	assert.Equal(t, "passing\ntyped", s.do("POST /streams", object{"sql": "SHOW STREAMS"}))
	s.refuses("POST /rules", s.rule("r", "SELECT * FROM passing"), http.StatusBadRequest, "can only be used by temp rules")

	s.restart()
	for path, want := range map[string]string{
		"/streams":                `["typed"]`,
		"/streamdetails":          `[{"name":"typed","type":"mqtt","format":"json"}]`,
		"/tables":                 `["names","recent"]`,
		"/tables?kind=lookup":     `["names"]`,
		"/tabledetails?kind=scan": `[{"name":"recent","type":"memory","format":"json"}]`,
		"/tables/recent":          `{"Name":"recent","StreamFields":null,"Options":{"type":"memory","datasource":"r","retainSize":2},"StreamType":1,"Statement":null}`,
		"/tables/names/schema":    `{"id":{"type":"bigint","index":0}}`,
		"/streams/typed": `{"Name":"typed","StreamType":0,"Statement":null,"Options":{"datasource":"t","shared":true,"confKey":"k","version":"2"},"StreamFields":[
			{"Name":"a","FieldType":"bigint","DefaultClause":"3"},
			{"Name":"l","FieldType":{"Type":"array","ElementType":{"Type":"struct","Fields":[{"Name":"p","FieldType":"float"}]}}}]}`,
		"/streams/typed/schema": `{"a":{"type":"bigint","default":"3","index":0},
			"l":{"type":"array","index":0,"items":{"type":"struct","index":0,"properties":{"p":{"type":"float","index":0}}}}}`,
	} {
		assert.JSONEq(t, want, s.do("GET "+path), path)
	}
	assert.Contains(t, s.do("POST /streams", object{"sql": "DESCRIBE STREAM typed"}), "a\tbigint\tDEFAULT\t3\nl\tarray(struct(p float))\n\nCONF_KEY: k\n")

	s.refuses("POST /streams", object{"sql": typed}, http.StatusBadRequest, `{"error":3000,"message":"Stream command error: Create stream fails: Item typed already exists."}`)
	s.refuses("PUT /streams/typed", object{"sql": typed}, http.StatusBadRequest, "already exists with version (2)")
	s.refuses("PUT /streams/typed", object{"sql": `create stream typed () WITH (version="3")`}, http.StatusBadRequest, "SHARED option")
	s.refuses("PUT /streams/typed", object{"sql": pushed("other")}, http.StatusBadRequest, "must update the typed source")
	s.refuses("PUT /streams/recent", object{"sql": pushed("recent")}, http.StatusBadRequest, "it is a table")
	s.refuses("GET /streams/recent", nil, http.StatusBadRequest, "stream recent is not found")
	s.refuses("DELETE /streams/recent", nil, http.StatusNotFound, `"error":1002`)
	assert.Equal(t, "Table recent is dropped.", s.do("DELETE /tables/recent"))
	s.do("POST /tables", object{"sql": "DROP TABLE names"})
	s.restart()
	assert.Equal(t, "[]", s.do("GET /tables"))
}

func TestARuleKeepsItsStreamUntilItIsNextStarted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	s.do("POST /rules", s.rule("r", "SELECT a FROM demo"))
	moveTo := func(path string) {
		s.do("PUT /streams/demo", object{"sql": `CREATE STREAM demo () WITH (TYPE="httppush", DATASOURCE="/` + path + `")`})
	}
	moveTo("second")
	s.push("demo", `{"a":1}`)
	s.do("POST /rules/r/restart")
	s.push("second", `{"a":2}`)
	moveTo("third")
	s.restart()
	s.push("third", `{"a":3}`)
	s.expect("r", `{"a":1}`, `{"a":2}`, `{"a":3}`)

	s.refuses("DELETE /streams/demo", nil, http.StatusBadRequest, "stream demo has been referenced by other rules")
	s.do("DELETE /streams/demo?force=true")
	s.restart()
	assert.Subset(t, s.get("/rules/r/status"), object{"status": "stopped by error", "message": "fail to get stream demo, please check if stream is created"})
	s.declare(pushed("demo"))
	s.pass(retryTime)
	s.push("demo", `{"a":4}`)
	s.expect("r", `{"a":4}`)
}

func TestAMemoryLookupTableFillsFromItsCreation(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("changes"))
	s.declare(pushed("demo"))
	s.declare(`CREATE TABLE names () WITH (TYPE="memory", DATASOURCE="names", KIND="lookup", KEY="id")`)
	// The second rule tells when a change has been published.
	s.declare(`CREATE STREAM published () WITH (TYPE="memory", DATASOURCE="names")`)
	s.do("POST /rules", s.rule("heard", "SELECT id FROM published"))
	s.do("POST /rules", s.rule("fill", "SELECT * FROM changes", "actions", []object{{"memory": object{"topic": "names", "rowkindField": "op", "keyField": "id"}}}))
	s.push("changes", `[{"op":"insert","id":1,"name":"a"}, {"op":"insert","id":2,"name":"b"}, {"op":"update","id":1,"name":"c","site":"x"}]`)
	s.take("heard", 3)

	const joins = " FROM demo LEFT JOIN names ON demo.id = names.id"
	s.do("POST /rules", s.rule("r", "SELECT demo.id, names.name"+joins))
	s.push("demo", `[{"id":1}, {"id":2}]`)
	s.expect("r", `{"id":1,"name":"c"}`, `{"id":2,"name":"b"}`)

	together := []object{{"rest": object{"url": s.peer.URL + "/results", "method": "POST"}}}
	s.do("POST /rules", s.rule("byKey", "SELECT names.name"+joins, "actions", together))
	s.push("demo", `[{"id":1}, {"id":2}]`)
	s.expect("results", `[{"name":"c"}]`, `[{"name":"b"}]`)
	s.take("r", 2)
	s.do("PUT /rules/byKey", s.rule("byKey", "SELECT names.name FROM demo INNER JOIN names ON demo.op = names.op", "actions", together))
	s.push("changes", `{"op":"update","id":2,"name":"b"}`)
	s.take("heard", 1)
	s.do("POST /rules/byKey/restart")
	s.push("demo", `{"op":"update"}`)
	s.expect("results", `[{"name":"c"}, {"name":"b"}]`)
	s.take("r", 1)

	s.do("POST /rules/r/stop")
	s.do("DELETE /rules/byKey")
	s.push("changes", `[{"op":"delete","id":2}, {"op":"insert","id":3,"name":"d"}]`)
	s.take("heard", 2)
	s.do("POST /rules/r/start")
	s.push("demo", `[{"id":2}, {"id":3}]`)
	s.expect("r", `{"id":2}`, `{"id":3,"name":"d"}`)

	s.do("PUT /rules/r", s.rule("r", "SELECT names.site"+joins))
	s.push("demo", `{"id":1}`)
	s.expect("r", `{"site":"x"}`)

	s.do("DELETE /rules/r")
	s.do("DELETE /tables/names")
	s.declare(`CREATE TABLE names () WITH (TYPE="memory", DATASOURCE="names", KIND="lookup", KEY="id")`)
	s.do("POST /rules", s.rule("r", "SELECT demo.id, names.name"+joins))
	s.push("demo", `{"id":1}`)
	s.expect("r", `{"id":1}`)
}
