package test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAQueryInTheDialectKeepsItsStateThroughAnEditAndGainsNoColumns(t *testing.T) {
	eachEditor(t, func(t *testing.T, dir string, edit editor) {
		t.Helper()
		chainWith := func(columns string) func(string) []node {
			return func(dir string) []node {
				sql := "CREATE STREAM s (k STRING, v BIGINT) WITH (); SELECT " + columns + " FROM s GROUP BY k, TUMBLINGWINDOW(hh, 1)"
				return []node{keeping(aggregator, sql, dir, "dialect", "ekuiper")}
			}
		}
		h := start(t, chainWith("sum(v), meta(*)")(dir))
		h.publish("reading", "plant/1", `{"k":"a","v":4}`)
		pass(time.Second)

		h = edit(t, h, dir, chainWith("sum(v) / 2 AS half, meta(*)"))
		h.publish("reading", "plant/2", `{"k":"a","v":5}`)
		pass(time.Hour)
		assert.Equal(t, []string{`[{"half":4,"meta":{"topic":"plant/1"}}]`}, h.data("stream_event"))
	})
}

func TestANodeRefusesADialectThatThereIsNot(t *testing.T) {
	_, err := load(t, dsl(t, []node{sqlNode(transform, "SELECT a FROM s", "dialect", "flink")}))
	require.ErrorContains(t, err, `there is no dialect "flink"`)
}
