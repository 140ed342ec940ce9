package ekuiper

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/ekuiper/internal/trace"
	"github.com/weirsql/weir/internal/testchain"
)

// runTest returns the lines of a rule test's events.
func (s *site) runTest(test object) *bufio.Scanner {
	var created struct{ Port int }
	require.NoError(s, json.Unmarshal([]byte(s.do("POST /ruletest", test)), &created))
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/test/%s", created.Port, test["id"]))
	require.NoError(s, err)
	s.Cleanup(func() { _ = response.Body.Close() })
	assert.Equal(s, "text/event-stream", response.Header.Get("Content-Type"))
	s.do(fmt.Sprintf("POST /ruletest/%s/start", test["id"]))
	return bufio.NewScanner(response.Body)
}

func nextLines(events *bufio.Scanner, count int) (lines []string) {
	for len(lines) < count && events.Scan() {
		lines = append(lines, events.Text())
	}
	return lines
}

func TestRuleTests(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	mocked := s.runTest(object{
		"id": "mocked", "sql": "SELECT sum(a) AS s FROM demo GROUP BY COUNTWINDOW(2)",
		"mockSource": object{"demo": object{"data": []object{{"a": 1}, {"a": 2}, {"a": 3}, {"a": 4}}, "interval": 1, "loop": false}},
	})
	assert.Equal(t, []string{`data: [{"s":3}]`, "", `data: [{"s":7}]`, ""}, nextLines(mocked, 4))
	s.do("DELETE /ruletest/mocked")
	assert.Empty(t, nextLines(mocked, 1))

	live := s.runTest(object{"id": "live", "sql": "SELECT a FROM demo", "sinkProps": object{"sendSingle": true, "dataTemplate": "{{.a}}\nend"}})
	s.push("demo", `{"a":5}`)
	assert.Equal(t, []string{"data: 5", "data: end", ""}, nextLines(live, 3))
	assert.Equal(t, "[]", s.do("GET /rules"))
	s.pass(10 * time.Minute)
	assert.Empty(t, nextLines(live, 1))
	assert.Empty(t, s.chains())
	s.refuses("POST /ruletest", object{"id": "t", "sql": "SELECT * FROM none"}, http.StatusBadRequest, "fail to run rule t")
}

func TestTraces(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(pushed("demo"))
	s.do("POST /rules", s.rule("r", "SELECT a + 1 AS b FROM demo"))
	s.do("POST /tracer", object{"action": "start", "collector_url": s.peer.Listener.Addr().String(), "service_name": "plant"})
	s.do("POST /rules/r/trace/start", object{"strategy": "always"})
	assert.Contains(t, s.do("GET /rules"), `"trace":true`)
	s.push("demo", `{"a":1}`)
	var root trace.Span
	testchain.Await(t, func() bool {
		var ids []string
		require.NoError(t, json.Unmarshal([]byte(s.do("GET /trace/rule/r")), &ids))
		return len(ids) == 1 && json.Unmarshal([]byte(s.do("GET /trace/"+ids[0])), &root) == nil && len(root.ChildSpan) == 1
	})
	assert.Equal(t, []string{"demo", `{"a":1}`, "3_project", `{"b":2}`, root.SpanID},
		[]string{root.Name, root.Attribute["data"], root.ChildSpan[0].Name, root.ChildSpan[0].Attribute["data"], root.ChildSpan[0].ParentSpanID})
	assert.Regexp(t, `"stringValue":"plant".*"traceId":"`+root.TraceID, s.take("v1/traces", 1)[0])

	const parent = "0af7651916cd43dd8448eb211c80319c"
	s.do("POST /rules/r/trace/start", object{"strategy": "head"})
	s.push("demo", `{"a":2}`)
	running, _ := s.folder.Pool().Get("r")
	running.OnMsgAndWait(testchain.Message(`{"a":3}`, "user_traceparent", "00-"+parent+"-b7ad6b7169203331-01"), types.WithStartNode(s.server.registry.Peek("r").Plan.Query))
	testchain.Await(t, func() bool { return s.do("GET /trace/rule/r?limit=1") == `["`+parent+`"]` })
	assert.Equal(t, textOf([]string{parent, root.TraceID}), s.do("GET /trace/rule/r"))
	s.do("POST /rules/r/trace/stop")
	assert.Contains(t, s.do("GET /rules"), `"trace":false`)
}
