package ekuiper

import (
	"database/sql"
	"net/http"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

const retryTime = 30 * time.Second

func TestTheLifeOfARule(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	rule := s.rule("r", counting, "name", "Pairs", "version", "1")
	assert.JSONEq(t, `{"valid":true,"sources":["demo"]}`, s.do("POST /rules/validate", rule))
	assert.Empty(t, s.chains())
	assert.Equal(t, "Rule r was created successfully.", s.do("POST /rules", rule))
	s.do("POST /rules", s.rule("idle", counting, "triggered", false))
	s.do("POST /rules", s.rule("passing", counting, "temp", true))
	s.push("demo", "{}")

	s.restart()
	assert.Equal(t, []string{"idle (off)", "r"}, s.chains())
	assert.Equal(t, textOf(rule), s.do("GET /rules/r"))
	assert.JSONEq(t, `[{"id":"idle","name":"idle","status":"stopped","version":"","trace":false,"tags":null},
		{"id":"r","name":"Pairs","status":"running","version":"1","trace":false,"tags":null}]`, s.do("GET /rules"))
	s.push("demo", "{}")
	s.expect("r", `{"n":2}`)

	s.refuses("POST /rules", rule, http.StatusBadRequest, "rule r already exists")
	s.refuses("PUT /rules/r", rule, http.StatusBadRequest, "already exists with version (1)")
	s.refuses("PUT /rules/r", s.rule("r", "SELECT nothing(a) FROM demo", "version", "2"), http.StatusBadRequest, "nothing")
	s.refuses("POST /rules/validate", s.rule("v", "SELECT * FROM none"), http.StatusUnprocessableEntity, "none is not found")
	s.refuses("POST /rules", object{"id": "g", "graph": object{"nodes": object{}}}, http.StatusBadRequest, "write the rule in SQL")
	s.refuses("POST /rules", s.rule("x", counting, "actions", []object{{"nosuch": object{}}}), http.StatusBadRequest, `"error":2201`)
	s.do("PUT /rules/r", s.rule("r", "SELECT a FROM demo", "version", "2"))
	s.push("demo", `{"a":1}`)
	s.expect("r", `{"a":1}`)

	assert.Equal(t, "Rule r was stopped.", s.do("POST /rules/r/stop"))
	assert.Subset(t, s.get("/rules/r/status"), object{"status": "stopped", "message": "canceled manually", "lastStopTimestamp": float64(monday.UnixMilli())})
	s.do("POST /rules/idle/start")
	s.restart()
	assert.Equal(t, []string{"idle", "r (off)"}, s.chains())
	assert.Equal(t, false, s.get("/rules/r")["triggered"])
	assert.Equal(t, "Rule r is dropped.", s.do("DELETE /rules/r"))
	s.restart()
	assert.Equal(t, []string{"idle"}, s.chains())
	assert.NoDirExists(t, s.folder.StatePath("chains/r"))
	s.refuses("POST /rules/r/start", nil, http.StatusNotFound, `"error":1002`)
}

func TestStatusHasEKuipersNames(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	s.do("POST /rules", s.rule("r", "SELECT a, 6 / b AS c FROM demo WHERE a > 1"))
	for _, row := range []string{`{"a":0}`, `{"a":2,"b":3}`, `{"a":2,"b":"x"}`} {
		s.push("demo", row)
	}
	s.expect("r", `{"a":2,"c":2}`)
	testchain.Await(t, func() bool { return s.get("/rules/r/status")["sink_rest_0_0_records_out_total"] == 1.0 })
	counts := object{
		"source_demo_0_records_in_total": 3.0, "source_demo_0_connection_status": 1.0, "source_demo_0_last_invocation": float64(monday.UnixMilli()),
		"op_2_decoder_0_records_out_total": 3.0, "op_3_filter_0_records_in_total": 3.0, "op_4_project_0_records_out_total": 1.0,
		"op_4_project_0_exceptions_total": 1.0, "sink_rest_0_0_records_in_total": 1.0,
	}
	assert.Subset(t, s.get("/rules/r/status"), counts)
	assert.Subset(t, s.get("/v2/rules/r/status"), counts)
	summary := s.get("/rules/status/all")["r"].(object)
	assert.Subset(t, summary, object{"status": "running", "exceptions_total": 1.0})
	assert.Contains(t, summary["last_exception"], "/")
	assert.JSONEq(t, `{"sources":["source_demo"],"edges":{"source_demo":["op_2_decoder"],"op_2_decoder":["op_3_filter"],"op_3_filter":["op_4_project"],
		"op_4_project":["op_rest_0_0_transform"],"op_rest_0_0_transform":["op_rest_0_1_encode"],"op_rest_0_1_encode":["sink_rest_0"]}}`, s.do("GET /rules/r/topo"))
	assert.JSONEq(t, `{"a":{"hasIndex":true,"index":0},"c":{"hasIndex":true,"index":1}}`, s.do("GET /rules/r/schema"))
	assert.Positive(t, s.get("/rules/usage/cpu")["r"])
	for _, step := range []string{"op_4_project", "sink_rest_0"} {
		assert.Positive(t, s.get("/rules/r/status")[step+"_0_process_latency_us"], step)
	}
	s.pass(time.Minute)
	assert.Equal(t, object{"r": 0.0}, s.get("/rules/usage/cpu"))
	s.refuses("GET /rules/r/scantables", nil, http.StatusBadRequest, "join node is not found")

	s.do("POST /rules/r/stop")
	assert.Subset(t, s.get("/rules/r/status"), counts)
	s.restart()
	assert.Contains(t, s.do("GET /rules/r/explain"), `{"op":"FilterPlan_1","info":"a > 1"}`+"\n"+`{"op":"DataSourcePlan_2"`)
	s.refuses("GET /rules/r/topo", nil, http.StatusBadRequest, "make sure the rule has been started before")
}

func TestScanTablesShowTheirRows(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	s.declare(`CREATE TABLE recent () WITH (TYPE="httppush", DATASOURCE="/recent", RETAIN_SIZE="2")`)
	s.do("POST /rules", s.rule("r", "SELECT * FROM demo INNER JOIN recent ON demo.a = recent.a"))
	for _, row := range []string{`{"a":1}`, `{"a":2}`, `{"a":3}`} {
		s.push("recent", row)
	}
	s.restart()
	assert.JSONEq(t, `[{"emitter":"recent","content":{"a":2}},{"emitter":"recent","content":{"a":3}}]`, s.do("GET /rules/r/scantables"))
}

func TestTags(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	s.do("POST /rules", s.rule("a", counting, "tags", []string{"x"}))
	s.do("POST /rules", s.rule("b", counting))
	s.do("PUT /rules/b/tags", object{"tags": []string{"x", "z"}})
	s.do("PATCH /rules/b/tags", object{"tags": []string{"x", "y"}})
	s.do("DELETE /rules/b/tags", object{"keys": []string{"z"}})
	s.restart()
	assert.Equal(t, []any{"x", "y"}, s.get("/rules/b")["tags"])
	assert.JSONEq(t, `{"rules":["b"]}`, s.do("GET /rules/tags/match", object{"tags": []string{"y", "x"}}))
	assert.JSONEq(t, `[{"ruleId":"a","success":true},{"ruleId":"b","success":true}]`, s.do("POST /rules/bulkstop", object{"tags": []string{"x"}}))
	s.do("POST /rules/bulkstart", object{"tags": []string{"y"}})
	assert.Equal(t, []string{"a (off)", "b"}, s.chains())
	s.refuses("POST /rules/bulkstart", object{"tags": []string{"z"}}, http.StatusBadRequest, "no matching rules")
}

func TestSchedules(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.do("PATCH /configs", object{"timezone": "Asia/Tokyo"}) // where it is 17:00:30
	s.declare(pushed("demo"))
	s.do("POST /rules", s.rule("cron", counting, "options", object{"cron": "1 17 * * *", "duration": "1m"}))
	s.do("POST /rules", s.rule("once", counting, "options", object{"duration": "45s"}))
	s.do("POST /rules", s.rule("range", counting, "options", object{"cronDatetimeRange": []object{{"begin": "2025-03-03 17:01:30", "end": "2025-03-03 17:03:00"}}}))
	s.refuses("POST /rules", s.rule("x", counting, "options", object{"cron": "often", "duration": "1m"}), http.StatusBadRequest, "cron")
	assert.Subset(t, s.get("/rules/cron/status"), object{"status": "stopped: waiting for next schedule.", "nextStartTimestamp": float64(monday.Add(30 * time.Second).UnixMilli())})
	assert.Equal(t, []string{"cron (off)", "once", "range (off)"}, s.chains())
	s.pass(30 * time.Second)
	assert.Equal(t, []string{"cron", "once", "range (off)"}, s.chains())
	s.pass(30 * time.Second)
	assert.Equal(t, []string{"cron", "once (off)", "range"}, s.chains())
	assert.Equal(t, "duration terminated", s.get("/rules/once/status")["message"])

	s.clock.Add(time.Minute.Milliseconds())
	s.restart()
	assert.Equal(t, []string{"cron (off)", "once (off)", "range"}, s.chains())
	s.pass(time.Minute)
	assert.Equal(t, []string{"cron (off)", "once (off)", "range (off)"}, s.chains())
	s.do("POST /rules/cron/stop")
	s.pass(24*time.Hour - 2*time.Minute)
	assert.Equal(t, "stopped", s.state("cron"))
	s.do("POST /rules/cron/start")
	assert.Equal(t, "running", s.state("cron"))
}

func TestARuleStopsWhenItsFileEnds(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.do("POST /config/uploads", object{"name": "rows.lines", "content": "{\"a\":1}\n{\"a\":2}\n"})
	s.do("PUT /metadata/sources/file/confKeys/lines", object{"fileType": "lines", "path": "data/uploads"})
	s.declare(`CREATE STREAM demo () WITH (TYPE="file", DATASOURCE="rows.lines", CONF_KEY="lines")`)
	s.do("POST /rules", s.rule("r", "SELECT a FROM demo"))
	for range 2 {
		s.expect("r", `{"a":1}`, `{"a":2}`)
		testchain.Await(t, func() bool {
			s.pass(time.Second)
			return s.get("/rules/r/status")["message"] == "done"
		})
		s.restart()
		assert.Equal(t, "stopped", s.state("r"))
		s.do("POST /rules/r/start")
	}
}

func TestRulesShareAStreamAndFeedEachOther(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo", `SHARED="true"`))
	s.declare(`CREATE STREAM middle () WITH (TYPE="memory", DATASOURCE="m")`)
	s.do("POST /rules", s.rule("a", "SELECT a + 1 AS a FROM demo", "actions", []object{{"memory": object{"topic": "m"}}}))
	s.do("POST /rules", s.rule("b", "SELECT a FROM demo"))
	s.do("POST /rules", s.rule("z", "SELECT a FROM middle"))
	s.restart()
	s.push("demo", `{"a":1}`)
	s.expect("b", `{"a":1}`)
	s.expect("z", `{"a":2}`)
	s.do("DELETE /rules/a")
	assert.Equal(t, []string{"b", "stream--demo", "z"}, s.chains())
	s.do("POST /rules/b/stop")
	assert.Equal(t, []string{"b (off)", "stream--demo (off)", "z"}, s.chains())
	s.do("DELETE /rules/b")
	assert.Equal(t, []string{"z"}, s.chains())
}

func TestResetStateMovesAnOffset(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db, err := sql.Open("sqlite", s.data("plant.db"))
	require.NoError(t, err)
	_, err = db.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
	require.NoError(t, err)
	require.NoError(t, db.Close())
	s.do("POST /metadata/sources/connection/sql", object{"dburl": "sqlite://" + s.data("plant.db")})
	s.do("PUT /metadata/sources/sql/confKeys/k", object{
		"dburl": "sqlite://" + s.data("plant.db"), "interval": 20, "internalSqlQueryCfg": object{"table": "t", "indexField": "id", "indexValue": 2},
	})
	s.declare(`CREATE STREAM demo () WITH (TYPE="sql", CONF_KEY="k")`)
	s.do("POST /rules", s.rule("r", "SELECT id FROM demo"))
	s.expect("r", `{"id":3}`)
	move := func(input object) object {
		return object{"type": 1, "params": object{"streamName": "demo", "input": input}}
	}
	s.refuses("PUT /rules/r/reset_state", move(object{"other": 1}), http.StatusBadRequest, "indexField")
	s.do("PUT /rules/r/reset_state", move(object{"id": 1}))
	s.expect("r", `{"id":2}`, `{"id":3}`)
	before, err := os.ReadFile(s.dir + "/r.json")
	require.NoError(t, err)
	s.restart()
	after, err := os.ReadFile(s.dir + "/r.json")
	require.NoError(t, err)
	assert.Equal(t, string(before), string(after))
}

func TestARefusalNamesTheStreamOrTheAction(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	s.declare(`CREATE STREAM wild () WITH (TYPE="memory", DATASOURCE="a#")`)
	for cause, rule := range map[string]object{
		"stream wild: topic":                        s.rule("r", "SELECT a FROM wild"),
		"action 2 (log): template: dataTemplate:1:": s.rule("r", counting, "actions", []object{{"nop": object{}}, {"log": object{"dataTemplate": "{{.a"}}}),
	} {
		s.refuses("POST /rules", rule, http.StatusBadRequest, `{"error":2201,"message":"`+cause)
		_, text := s.send(s.web.URL, "POST /rules/validate", rule)
		assert.Regexp(t, "^"+regexp.QuoteMeta(cause), text)
	}
	s.refuses("POST /batch/req", "{}", http.StatusBadRequest, "the body cannot be a JSON object")
}

func TestASinkShowsItsConnectionBeforeItsFirstRow(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	s.do("POST /rules", s.rule("r", counting, "actions", []object{
		{"influx": object{"addr": s.peer.URL, "database": "d", "measurement": "m"}},
		{"mqtt": object{"server": "tcp://" + testserver.FreeAddress(t), "topic": "t"}}, {"log": object{}},
	}))
	for range 2 {
		status := s.get("/rules/r/status")
		assert.Subset(t, status, object{"sink_influx_0_0_connection_status": 1.0, "sink_mqtt_1_0_connection_status": -1.0, "sink_log_2_0_connection_status": 1.0})
		assert.Contains(t, status["sink_mqtt_1_0_connection_last_disconnected_message"], "refused")
	}
	assert.Len(t, s.take("ping", 1), 1, "an attempt stands for a while")
}
