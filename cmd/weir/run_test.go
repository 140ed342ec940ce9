package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	transform  = "x/streamTransform"
	aggregator = "x/streamAggregator"
	passAll    = `{"id": "after", "type": "exprFilter", "configuration": {"expr": "true"}}`
)

func node(id, nodeType, sql string) string {
	return fmt.Sprintf(`{"id": %q, "type": %q, "configuration": {"sql": %q}}`, id, nodeType, sql)
}

func durableNode(id, sql, dir string) string {
	return fmt.Sprintf(`{"id": %q, "type": %q, "configuration": {"sql": %q, "stateDir": %q}}`, id, aggregator, sql, dir)
}

func inMemory(node string) string {
	return strings.Replace(node, `"sql":`, `"durability": "none", "sql":`, 1)
}

func connection(from, relation, to string) string {
	return fmt.Sprintf(`{"fromId": %q, "type": %q, "toId": %q}`, from, relation, to)
}

func list(items ...string) string { return strings.Join(items, ",") }

func chainFile(t *testing.T, id, nodes, connections string) string {
	t.Helper()
	return writeFile(t, id+".json", fmt.Sprintf(`{"ruleChain": {"id": %q}, "metadata": {"nodes": [%s], "connections": [%s]}}`, id, nodes, connections))
}

func TestRunPrintsEachResultOnceAndNothingElse(t *testing.T) {
	var (
		data   = writeFile(t, "rows.csv", readings)
		filter = node("filter", transform, "SELECT ts, id, v FROM stream WHERE id = 'a'")
		sum    = node("sum", aggregator, perMinute)
		rows   = []string{`{"id":"a","ts":"2025-03-01 08:00:00","v":1}`, `{"id":"a","ts":"2025-03-01 08:01:00","v":4}`}
		totals = []string{`{"id":"a","total":1}`, `{"id":"a","total":4}`}
		flow   = `{"id": "call", "type": "flow", "configuration": {"targetId": "called", "extend": true}}`
		ref    = `{"id": "call", "type": "ref", "configuration": {"targetId": "called:filter"}}`
		both   = connection("filter", "Success", "sum")
	)
	for name, test := range map[string]struct{ chains, want []string }{
		"transform": {[]string{chainFile(t, "c", filter, "")}, rows},
		"filtered rows go on": {
			[]string{chainFile(t, "c", list(filter, passAll), connection("filter", "False", "after"))}, rows,
		},
		"window": {[]string{chainFile(t, "c", list(filter, sum), both)}, totals},
		"inputs go on": {
			[]string{chainFile(t, "c", list(filter, sum, passAll), list(both, connection("sum", "Success", "after")))}, totals,
		},
		"flow to a transform": {[]string{chainFile(t, "c", flow, ""), chainFile(t, "called", filter, "")}, rows},
		"flow to a window":    {[]string{chainFile(t, "c", flow, ""), chainFile(t, "called", list(filter, sum), both)}, totals},
		"ref before a window": {
			[]string{chainFile(t, "c", list(ref, sum), connection("call", "Success", "sum")), chainFile(t, "called", filter, "")}, totals,
		},
		"the caller is flushed first": {
			[]string{
				chainFile(t, "c", list(sum, flow), connection("sum", "stream_event", "call")),
				chainFile(t, "called", node("all", aggregator, "SELECT sum(total) AS s FROM stream GROUP BY SessionWindow('1h')"), ""),
			},
			[]string{`{"s":7}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := weir(t, append([]string{"run", "--input", data}, test.chains...)...)
			assert.Equal(t, exitOK, got.code)
			assert.Empty(t, got.stderr)
			assert.Equal(t, test.want, selected(t, got.stdout))
		})
	}
}

func TestRunReportsFailures(t *testing.T) {
	data := writeFile(t, "rows.csv", readings+"2025-03-01 07:00:00,a,8\nragged\n")
	got := weir(t, "run", chainFile(t, "c", node("sum", aggregator, perMinute), ""), "--input", data)
	assert.Equal(t, exitRejected, got.code)
	assert.Len(t, selected(t, got.stdout), 3)
	assert.Contains(t, got.stderr, `line 5: node "sum": late: `)
	assert.Contains(t, got.stderr, "line 6: malformed: ")
	assert.Contains(t, got.stderr, "2 failures")
}

func TestAFailureThatTheChainHandlesIsNoResult(t *testing.T) {
	chain := chainFile(t, "c",
		list(node("all", transform, "SELECT * FROM stream"), node("sum", aggregator, perMinute), passAll),
		list(connection("all", "Success", "sum"), connection("sum", "Failure", "after")))
	got := weir(t, "run", chain, "--input", writeFile(t, "rows.jsonl", `{"id":"undated"}`))
	assert.Equal(t, exitOK, got.code)
	assert.Empty(t, got.stdout)
}

func TestRunRefuses(t *testing.T) {
	good := chainFile(t, "c", node("sum", aggregator, perMinute), "")
	for want, args := range map[string][]string{
		`chain id "c" is already used`: {good, good},
		"line 2, column 8":             {writeFile(t, "c.json", "\ufeff{\r\n \"é\": 1x}")},
		"metadata.nodes cannot be":     {writeFile(t, "c.json", `{"metadata": {"nodes": 1}}`)},
		"is null":                      {chainFile(t, "c", "null", "")},
		"no nodes and no endpoints":    {writeFile(t, "c.json", "{}")},
		"^":                            {good, chainFile(t, "d", node("n", transform, "SELECT FROM"), "")},
		`holds the chain "gone"`:       {chainFile(t, "c", `{"type": "flow", "configuration": {"targetId": "gone"}}`, "")},
		"is no address":                {good, "--listen", "localhost"},
		"need --input":                 {good, "--listen", ":0", "--format", "csv"},
		"missing.csv":                  {good, "--input", "missing.csv"},
		`spells it "ID"`:               {good, "--input", writeFile(t, "rows.csv", "ts,ID,v\n1,a,1\n")},
	} {
		got := weir(t, append([]string{"run"}, args...)...)
		assert.Equal(t, exitFailed, got.code, want)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout, want)
	}
}

func TestRunPrintsAJoinsResultsAndNotItsInput(t *testing.T) {
	join := fmt.Sprintf(`{"id": "join", "type": "x/streamJoin", "configuration": {"sql": %q, "streamKey": "${msg.kind}"}}`, answered)
	chain := chainFile(t, "c", list(node("all", transform, "SELECT * FROM stream"), join), connection("all", "Success", "join"))
	got := weir(t, "run", chain, "--input", writeFile(t, "rows.csv", "kind,ts,id,code\ncmd,0,1,\nack,5,1,ok\ncmd,100,2,\n"))
	assert.Equal(t, exitOK, got.code)
	assert.Empty(t, got.stderr)
	assert.Equal(t, []string{firstAnswered, secondUnanswered}, selected(t, got.stdout))
}

func TestRunKnowsTheFieldsOfAQueryWithTablesOrAMode(t *testing.T) {
	data := writeFile(t, "rows.csv", "ID\na\n")
	for _, configuration := range []string{
		fmt.Sprintf(`{"sql": %q, "tables": [{"name": "devices", "rows": [{"device": "a"}]}]}`, withSite),
		`{"sql": "SELECT count(id) AS n FROM stream", "mode": "batch"}`,
	} {
		got := weir(t, "run", chainFile(t, "c", `{"type": "x/streamTransform", "configuration": `+configuration+"}", ""), "--input", data)
		assert.Equal(t, exitFailed, got.code)
		assert.Contains(t, got.stderr, `the query reads "id", but the header spells it "ID"`)
	}
}

func TestRunFollowsAResultToAnyEnd(t *testing.T) {
	var (
		data   = writeFile(t, "rows.csv", "ts,id,v\n2025-03-01 08:00:00,a,1\n")
		filter = node("weir", transform, "SELECT v FROM stream")
		sum    = node("weir", aggregator, perMinute)
		row    = []string{`{"v":1}`}
		total  = []string{`{"id":"a","total":1}`}
		end    = `{"id": "end", "type": "end"}`
		flow   = `{"id": "call", "type": "flow", "configuration": {"targetId": "called", "extend": true}}`
		script = func(metadata, msgType string) string {
			return fmt.Sprintf(`{"id": "js", "type": "jsTransform", "configuration": {"jsScript": "return {msg: msg, metadata: %s, msgType: '%s'};"}}`, metadata, msgType)
		}
		wipe = script("{}", "ALARM")
	)
	for name, test := range map[string]struct{ chains, want []string }{
		"end after the input":   {[]string{chainFile(t, "c", list(sum, end), connection("weir", "Success", "end"))}, total},
		"end after the result":  {[]string{chainFile(t, "c", list(sum, end), connection("weir", "stream_event", "end"))}, total},
		"end on another branch": {[]string{chainFile(t, "c", list(filter, wipe, end), list(connection("weir", "Success", "js"), connection("weir", "False", "end")))}, row},
		"rewritten window":      {[]string{chainFile(t, "c", list(sum, wipe), connection("weir", "stream_event", "js"))}, total},
		"rewritten row":         {[]string{chainFile(t, "c", list(filter, wipe), connection("weir", "Success", "js"))}, row},
		"rewritten in a call": {
			[]string{
				chainFile(t, "c", list(flow, passAll), connection("call", "Success", "after")),
				chainFile(t, "called", list(filter, wipe), connection("weir", "Success", "js")),
			}, row,
		},
		"markers alone": {[]string{chainFile(t, "c", script("{match: 'true'}", "stream_event"), "")}, nil},
	} {
		got := weir(t, append([]string{"run", "--input", data}, test.chains...)...)
		assert.Equal(t, exitOK, got.code, name)
		assert.Empty(t, got.stderr, name)
		assert.Equal(t, test.want, selected(t, got.stdout), name)
	}
}

func TestInputKeepsAnArrayOfPointsWhole(t *testing.T) {
	points := fmt.Sprintf(`{"id": "q", "type": %q, "configuration": {"sql": "SELECT a + b AS sum FROM stream", "inputFormat": "columns"}}`, transform)
	const line = `[{"name": "a", "value": 1}, {"name": "b", "value": 2}]` + "\n"
	got := weirWith(t, strings.NewReader(line+line), "run", chainFile(t, "c", points, ""), "--input", "-")
	assert.Equal(t, strings.Repeat(`{"sum":3}`+"\n", 2), got.stdout, got.stderr)
}
