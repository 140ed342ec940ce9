package ekuiper

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/ekuiper/internal/action"
	"github.com/weirsql/weir/ekuiper/internal/metadata"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/internal/testserver"
)

func TestSchemasDecodeStreams(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.do("POST /schemas/protobuf", object{"name": "plant", "content": `syntax = "proto3"; message Reading { int32 old = 1; }`})
	s.do("POST /config/uploads", object{"name": "new.proto", "content": `syntax = "proto3"; message Reading { int32 id = 1; repeated Reading parts = 2; }`})
	s.do("PUT /schemas/protobuf/plant", object{"file": "file://" + s.data("uploads/new.proto"), "version": "2"})
	status, _ := s.upload("PUT /schemas/protobuf/spare/upload", "file", "spare.proto", `syntax = "proto3";`)
	assert.Equal(t, http.StatusCreated, status)
	s.refuses("PUT /schemas/protobuf/plant", object{"content": `syntax = "proto3";`, "version": "1"}, http.StatusBadRequest, "a newer version 2")
	s.refuses("POST /schemas/protobuf", object{"name": "bad", "content": "message {"}, http.StatusBadRequest, "bad.proto:1:9")
	s.refuses("POST /schemas/custom", object{"name": "c", "soFile": "file:///c.so"}, http.StatusBadRequest, "native plugins")
	s.declare(pushed("demo", `FORMAT="protobuf"`, `SCHEMAID="plant.Reading"`))
	s.do("POST /rules", s.rule("r", "SELECT id FROM demo"))

	s.restart()
	assert.JSONEq(t, `["plant","spare"]`, s.do("GET /schemas/protobuf"))
	assert.Subset(t, s.get("/schemas/protobuf/plant"), object{"version": "2", "file": s.data("schemas/protobuf/plant.proto")})
	assert.JSONEq(t, `{"id":{"type":"bigint","index":0},"parts":{"type":"array","index":0,"items":{"type":"struct","index":0}}}`, s.do("GET /streams/demo/schema"))
	s.push("demo", "\x08\x07")
	s.expect("r", `{"id":7}`)
	s.do("DELETE /schemas/protobuf/spare")
	s.restart()
	assert.NoFileExists(t, s.data("schemas/protobuf/spare.proto"))
}

func TestUploads(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("fetched")) }))
	defer remote.Close()
	assert.Equal(t, s.data("uploads/a.txt"), s.do("POST /config/uploads", object{"name": "a.txt", "file": remote.URL}))
	status, path := s.upload("POST /config/uploads", "uploadFile", "b.txt", "sent")
	assert.Equal(t, http.StatusCreated, status)
	s.restart()
	assert.Equal(t, "fetchedsent", s.read(s.data("uploads/a.txt"))+s.read(path))
	s.do("DELETE /config/uploads/a.txt")
	assert.Equal(t, textOf([]string{path}), s.do("GET /config/uploads"))
}

func TestJavaScriptFunctions(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	s.do("POST /udf/javascript", object{"id": "area", "script": "function area(x, y) { return x * y }"})
	s.refuses("POST /udf/javascript", object{"id": "f", "script": "function g() {}"}, http.StatusBadRequest, "function")
	s.do("POST /rules", s.rule("r", "SELECT area(a, 3) AS v FROM demo"))
	s.do("PUT /udf/javascript/area", object{"id": "area", "script": "function area(x, y) { return x + y }", "description": "sum"})
	s.push("demo", `{"a":2}`)
	s.restart()
	s.push("demo", `{"a":2}`)
	s.expect("r", `{"v":6}`, `{"v":5}`)
	assert.Equal(t, "sum", s.get("/udf/javascript/area")["description"])
	s.do("DELETE /udf/javascript/area")
	assert.Equal(t, "[]", s.do("GET /udf/javascript"))
	s.refuses("POST /rules/r/restart", nil, http.StatusBadRequest, "area")
	assert.Equal(t, "running", s.state("r"))
}

func TestConfigurationKeys(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.do("PUT /metadata/sinks/rest/confKeys/peer", object{"url": s.peer.URL + "/keyed", "method": "POST"})
	s.do("PUT /metadata/sources/httppush/confKeys/put", object{"method": "PUT", "sourceType": "mine"})
	s.do("PUT /metadata/connections/mqtt/confKeys/plant", object{"server": "tcp://127.0.0.1:1883"})
	s.declare(pushed("demo", `CONF_KEY="put"`))
	s.restart()
	s.do("POST /rules", s.rule("r", "SELECT a FROM demo", "actions", []object{{"rest": object{"resourceId": "peer"}}}))
	s.send("http://"+s.options.PushAddress, "PUT /demo", `{"a":1}`)
	s.expect("keyed", `[{"a":1}]`)
	assert.JSONEq(t, `{"httppush":{"put":{"method":"PUT","sourceType":"mine"}}}`, s.do("GET /metadata/resource?sourceType=mine"))
	assert.Contains(t, s.get("/metadata/sources/yaml/mqtt"), "default")
	for _, key := range []string{"sinks/rest/confKeys/peer", "sources/httppush/confKeys/put", "connections/mqtt/confKeys/plant"} {
		s.do("DELETE /metadata/" + key)
	}
	s.restart()
	assert.JSONEq(t, `{"sources":null,"sinks":null}`, s.do("GET /metadata/resources"))
	assert.Equal(t, "{}{}", s.do("GET /metadata/connections/yaml/mqtt")+s.do("GET /metadata/sinks/yaml/rest"))
	s.refuses("PUT /metadata/sources/nosuch/confKeys/k", object{}, http.StatusBadRequest, `"error":5000`)
}

func TestTheCataloguesHaveWhatRulesCanUse(t *testing.T) {
	t.Parallel()
	assert.Equal(t, translate.SourceTypes(), metadata.Names(metadata.Sources))
	assert.Equal(t, translate.LookupTypes(), metadata.Names(metadata.Lookups))
	assert.Equal(t, action.Types(), metadata.Names(metadata.Sinks))
	s := newSite(t)
	for _, kind := range []string{"sources", "sinks", "connections"} {
		assert.Contains(t, s.do("GET /metadata/"+kind), `"name":"mqtt"`)
		form := s.do("GET /metadata/" + kind + "/mqtt")
		assert.Contains(t, form, `"name":"server"`)
		assert.Equal(t, kind != "connections", strings.Contains(form, `"name":"qos"`))
	}
	assert.Contains(t, s.do("GET /metadata/functions"), `"name":"object_construct"`)
}

func TestConnectionTestsReachTheServer(t *testing.T) {
	t.Parallel()
	s, redis, nobody := newSite(t), testserver.Redis(t), testserver.FreeAddress(t)
	s.do("POST /metadata/lookups/connection/redis", object{"addr": redis.Address})
	host, port, _ := strings.Cut(redis.Address, ":")
	s.do("POST /metadata/sources/connection/edgex", object{"type": "redis", "server": host, "port": json.Number(port)})
	s.do("POST /metadata/sinks/connection/influx2", object{"addr": s.peer.URL})
	assert.Len(t, s.take("ping", 1), 1)
	s.do("POST /metadata/sources/connection/httppush", object{})
	for connector, properties := range map[string]object{
		"redisPub": {"address": nobody}, "mqtt": {"server": "tcp://" + nobody}, "kafka": {"brokers": nobody}, "websocket": {"addr": nobody},
		"neuron": {"url": "tcp://" + nobody}, "sql": {"dburl": "postgres://weir@" + nobody + "/plant"},
	} {
		s.refuses("POST /metadata/sinks/connection/"+connector, properties, http.StatusBadRequest, "refused")
	}
	s.refuses("POST /metadata/sinks/connection/log", object{}, http.StatusBadRequest, "sink log doesn't support ping connection")
}
