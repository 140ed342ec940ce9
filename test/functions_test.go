package test

import (
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

func withScript(n node, name, script string, aggregate bool) node {
	n.Configuration["functions"] = keys{name: keys{"script": script, "aggregate": aggregate}}
	return n
}

func TestAFunctionBelongsToItsNode(t *testing.T) {
	const sql = "SELECT Area(w, h) AS a FROM s"
	square := start(t, []node{withScript(sqlNode(transform, sql), "Area", "function Area(w, h) { return w * h }", false)})
	triangle := start(t, []node{withScript(sqlNode(transform, sql), "Area", "function Area(w, h) { return w * h / 2 }", false)})
	square.send(`{"w":3,"h":5}`, `{"w":"wide","h":5}`)
	triangle.send(`{"w":3,"h":5}`)
	weir.Flush(square)
	weir.Flush(triangle)
	assert.Equal(t, []string{`{"a":15}`}, square.data(types.Success))
	assert.Equal(t, []string{`{"w":"wide","h":5}`}, square.data(types.Failure))
	assert.Equal(t, []string{`{"a":7.5}`}, triangle.data(types.Success))

	_, err := load(t, dsl(t, []node{sqlNode(transform, sql)}))
	require.ErrorContains(t, err, "there is no function area")
	_, err = load(t, dsl(t, []node{withScript(sqlNode(transform, sql), "Area", "function size() {}", false)}))
	require.ErrorContains(t, err, `its script defines no function "Area"`)
}

func TestAnEditOfAScriptIsAnEditOfTheQuery(t *testing.T) {
	for name, test := range map[string]struct {
		sql, former, edited string
		aggregate           bool
		want                []string
	}{
		"an aggregate keeps its values": {
			"SELECT f(v) AS x FROM s GROUP BY TumblingWindow('1h')",
			"function f(v) { return v.length }", "function f(v) { return v.join('+') }", true,
			[]string{`{"x":"4+6+5"}`},
		},
		"a key gives the former groups their results": {
			"SELECT f(v) AS k, count(*) AS n FROM s GROUP BY k, TumblingWindow('1h')",
			"function f(v) { return 'old' }", "function f(v) { return 'new' }", false,
			[]string{`{"k":"old","n":2}`, `{"k":"new","n":1}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachEditor(t, func(t *testing.T, dir string, edit editor) {
				t.Helper()
				chainWith := func(script string) func(string) []node {
					return func(dir string) []node {
						return []node{withScript(keeping(aggregator, test.sql, dir), "f", script, test.aggregate)}
					}
				}
				h := start(t, chainWith(test.former)(dir))
				h.send(`{"v":4}`)
				pass(11 * time.Second) // so that one row is in a checkpoint, and one in the log
				h.send(`{"v":6}`)

				h = edit(t, h, dir, chainWith(test.edited))
				h.send(`{"v":5}`)
				pass(time.Hour)
				assert.Equal(t, test.want, h.resultRows(t))
			})
		})
	}
}
