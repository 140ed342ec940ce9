package test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMissingFieldAndAWrongTypeAreReported(t *testing.T) {
	for _, q := range []node{
		sqlNode(transform, "SELECT temprature AS t, v * 2 AS w FROM s"),
		sqlNode(transform, "SELECT max(temprature) AS t, max(v * 2) AS w FROM s", "mode", "batch"),
		sqlNode(aggregator, "SELECT max(temprature) AS t, max(v * 2) AS w FROM s GROUP BY TumblingWindow('1h')"),
	} {
		synctest.Test(t, func(t *testing.T) {
			h := start(t, []node{q})
			for range 3 {
				h.send(`{"temperature":1,"v":"high"}`)
				pass(time.Minute)
			}
			figures := figuresOf(t, h, "q")
			require.Len(t, figures.MissingFields, 1)
			missing := figures.MissingFields[0]
			assert.Equal(t, []any{"temprature", "temperature", int64(3)}, []any{missing.Field, missing.Nearest, missing.Rows})
			assert.Equal(t, map[string]int64{"v * 2": 3}, figures.InvalidValues)
			assert.Equal(t, 1, strings.Count(h.log(), "temprature"))
			assert.Regexp(t, `in v \* 2: 1 more, 3 in all; the latest: such as .*high`, h.log())

			h.send(`{"temprature":1,"v":1}`)
			assert.Empty(t, figuresOf(t, h, "q").MissingFields)
		})
	}
}

func TestNaNIsNullInPointsTablesAndDecodedPayloads(t *testing.T) {
	h := start(t, []node{sqlNode(transform, "SELECT a, b FROM s", "inputFormat", "columns")})
	h.send(`[{"name":"a","value":NaN},{"name":"b","value":2}]`)
	assert.Equal(t, []string{`{"a":null,"b":2}`}, h.data(types.Success))

	table := write(t, t.TempDir()+"/m.jsonl", `{"id":1,"low":-Infinity,"high":3}`)
	h = start(t, []node{
		{"decode", "x/streamDecode", keys{}},
		sqlNode(transform, "SELECT s.v, m.low, m.high FROM s JOIN m ON s.id = m.id", "tables", []keys{{"name": "m", "source": "file", "path": table}}),
	}, "decode Success q")
	h.send(`{"id":1,"v":nan}`)
	assert.Equal(t, []string{`{"v":null,"low":null,"high":3}`}, h.data(types.Success))
}
