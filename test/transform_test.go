package test

import (
	"strings"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

const hot = "SELECT id, CAST(t AS INT) AS t FROM stream WHERE t != 0"

func TestTransformAnswersEachMessageOnce(t *testing.T) {
	counts := func(original, transformed, failed string) string {
		return "originalCount=" + original + " transformedCount=" + transformed + " failedCount=" + failed
	}
	for _, c := range []struct{ sql, input, relation, output, metadata string }{
		{hot, `{"t":1.5,"id":9007199254740993}`, types.Success, `{"id":9007199254740993,"t":1}`, "match=true"},
		{hot, `{ "t": 0 }`, types.False, "", "match=false"},
		{hot, `{"t":"x"}`, types.Failure, "", "match=false reason=function"},
		{hot, `{"t":`, types.Failure, "", "match=false reason=malformed"},
		{hot, ``, types.Failure, "", "match=false reason=malformed"},
		{hot, `[{"t":1},`, types.Failure, "", "match=false reason=malformed"},
		{hot, `[` + strings.Repeat(" ", 16<<20) + `]`, types.Failure, "", "match=false reason=too_large"},
		{hot, `[{"t":1}]`, types.Success, `[{"id":null,"t":1}]`, "match=true " + counts("1", "1", "0")},
		{hot, `[{"t":1},{"t":0},{"t":2}]`, types.Success, `[{"id":null,"t":1},{"id":null,"t":2}]`, "match=true " + counts("3", "2", "1")},
		{hot, `[{"t":0}]`, types.False, "", "match=false " + counts("1", "0", "1")},
		{hot, `[]`, types.False, "", "match=false " + counts("0", "0", "0")},
		{hot, `[1,{"t":"x"}]`, types.Failure, "", "match=false reason=malformed rejectedCount=2 " + counts("2", "0", "2")},
		{"SELECT unnest(a) AS x FROM s", `{"a":[1]}`, types.Success, `[{"x":1}]`, "match=true"},
		{"SELECT unnest(a) AS x FROM s", `{"a":[]}`, types.False, "", "match=false"},
		{"SELECT unnest(a) AS x FROM s", `[{"a":[1,2,3]},{}]`, types.Success, `[{"x":1},{"x":2},{"x":3}]`, "match=true " + counts("2", "3", "1")},
		{"SELECT lpad('', 1000000) AS s, unnest(a) AS x FROM s", `{"a":[` + strings.Repeat("1,", 40) + `1]}`, types.Failure, "", "match=false reason=too_large"},
	} {
		h := start(t, []node{sqlNode(transform, c.sql)})
		h.send(c.input)
		weir.Flush(h)
		want := ending{"q", c.relation, "reading", c.output, map[string]string{"topic": "t"}}
		if c.output == "" {
			want.data = c.input
		}
		for _, pair := range strings.Fields(c.metadata) {
			key, value, _ := strings.Cut(pair, "=")
			want.metadata[key] = value
		}
		require.Len(t, h.endings, 1, "%.60s", c.input)
		if c.relation == types.Failure {
			assert.NotEmpty(t, h.endings[0].metadata["errorMsg"])
			delete(h.endings[0].metadata, "errorMsg")
		}
		assert.Equal(t, want, h.endings[0], "%.60s", c.input)
	}
}

func TestTheRejectedRowsOfAnArrayLeaveInMessagesOfTheirOwn(t *testing.T) {
	h := start(t, []node{sqlNode(transform, hot)})
	h.send(`[{"t":"x"}, {"t":1}, 7, {"t":"y"}]`)
	weir.Flush(h)

	taken := h.take(types.Success)
	require.Len(t, taken, 1)
	assert.Equal(t, `[{"id":null,"t":1}]`, taken[0].data)
	assert.Equal(t, []string{"3", "3"}, []string{taken[0].metadata["rejectedCount"], taken[0].metadata["failedCount"]})
	assert.Equal(t, []ending{
		{"q", types.Failure, "reading", `[{"t":"x"},{"t":"y"}]`, map[string]string{"topic": "t", "reason": "function", "rejectedCount": "2", "errorMsg": `cannot cast "x" to INT`}},
		{"q", types.Failure, "reading", `[7]`, map[string]string{"topic": "t", "reason": "malformed", "rejectedCount": "1", "errorMsg": "a row must be a JSON object, not a number"}},
	}, h.take(types.Failure))
}

func TestALongArrayKeepsItsOrder(t *testing.T) {
	h := start(t, []node{sqlNode(transform, "SELECT * FROM stream")})
	rows := "[" + strings.Repeat(`{"a":1},{"a":2},{"a":3},`, 5000) + "{}]"
	h.send(rows)
	assert.Equal(t, []string{rows}, h.data(types.Success))
}

func TestColumnsFormat(t *testing.T) {
	h := start(t, []node{sqlNode(transform, "SELECT * FROM stream", "inputFormat", "columns")})
	for input, want := range map[string]string{
		`[{"name":"a","value":1,"timestamp":1735689600000000002},{"name":"b","value":[2],"timestamp":1735689600000000001,"error":""},
		  {"name":"c","timestamp":1735689600000000009,"error":"timeout"}]`: `{"a":1,"b":[2],"timestamp":1735689600000000002}`,
		`[{"name":"a","value":null,"timestamp":0,"error":null}]`:                                                                     `{"a":null}`,
		`[{"name":"a","value":1,"timestamp":"2025-01-01T07:00:00+08:00"},{"name":"a","value":2,"timestamp":"2025-01-01T00:00:00Z"}]`: `{"a":2,"timestamp":"2025-01-01T00:00:00Z"}`,
		`[{"name":"a","value":1},{"t":2}]`:                                                                                           `[{"name":"a","value":1},{"t":2}]`,
		`{"name":"a","value":1}`:                                                                                                     `{"name":"a","value":1}`,
	} {
		h.send(input)
		assert.Equal(t, []string{want}, h.data(types.Success))
	}
	const allFailed = `[{"name":"a","value":0,"error":"timeout"}]`
	h.send(allFailed)
	assert.Equal(t, []string{allFailed}, h.data(types.False))
}

func TestIncompletePointsAreToldFromOrdinaryRows(t *testing.T) {
	const a = `{"name":"a","value":1}`
	h := start(t, []node{sqlNode(transform, "SELECT * FROM stream", "inputFormat", "columns")})
	for input, want := range map[string]string{
		`[{"name":"","error":"timeout"},` + a + `]`:                   `{"a":1}`,
		`[` + a + `,{"error":"timeout","code":5}]`:                    `{"a":1}`,
		`[{"name":"b","timestamp":7},` + a + `]`:                      `{"b":null,"a":1,"timestamp":7}`,
		`[{"name":"b","unit":"V"},{"name":"a","value":1,"unit":"A"}]`: `{"b":null,"a":1}`,
		`[{"name":"b"},{"name":"c","error":"timeout"}]`:               `{"b":null}`,
	} {
		h.send(input)
		assert.Equal(t, []string{want}, h.data(types.Success), input)
	}
	for _, rows := range []string{
		`[{"name":"ann"},{"name":"bob"}]`, `[{"error":"timeout"}]`, `[{"id":1,"error":"timeout"},{"name":"bob"}]`,
		`[{"name":"job","error":"timeout","host":"h"}]`, `[` + a + `,{"name":"bob","age":3}]`, `[` + a + `,{"name":"","value":2}]`,
	} {
		h.send(rows)
		assert.Equal(t, []string{rows}, h.data(types.Success))
	}
	const allFailed = `[{"name":"","value":0,"error":"timeout"},{"error":"timeout"}]`
	h.send(allFailed)
	assert.Equal(t, []string{allFailed}, h.data(types.False))
}

func TestEveryRowReadsTheMetadataAsItCame(t *testing.T) {
	const read = "SELECT meta(topic) AS topic, meta(reason) AS reason, meta(absent) AS absent FROM s"
	const row = `{"topic":"t","reason":"late","absent":null}`
	for _, c := range []struct{ mode, input, want string }{
		{"stream", "{}", row}, {"stream", "[{},{}]", "[" + row + "," + row + "]"}, {"batch", "{}", "[" + row + "]"},
	} {
		h := start(t, []node{sqlNode(transform, read, "mode", c.mode)})
		h.OnMsgAndWait(types.NewMsg(0, "reading", types.JSON, types.BuildMetadata(map[string]string{"topic": "t", "reason": "late"}), c.input))
		assert.Equal(t, []string{c.want}, h.data(types.Success))
	}
}
