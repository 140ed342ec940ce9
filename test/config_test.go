package test

import (
	"testing"
	"testing/synctest"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABadNodeIsRefusedAtLoad(t *testing.T) {
	for want, bad := range map[string]node{
		"sql is required":                       sqlNode(transform, " "),
		"line 1, column 17":                     sqlNode(transform, "SELECT a FROM s WERE a > 1"),
		"use x/streamAggregator":                sqlNode(transform, hourly),
		"use x/streamTransform":                 sqlNode(aggregator, hot),
		"must be auto or columns":               sqlNode(transform, hot, "inputFormat", "rows"),
		"cannot be negative":                    sqlNode(aggregator, hourly, "maxKeys", -1),
		"queueSize":                             sqlNode(aggregator, hourly, "queueSize", "many"),
		"must be none, checkpoint, log or sync": sqlNode(aggregator, hourly, "durability", "fsync"),
		`deliveryTimeout is "0s"`:               sqlNode(aggregator, hourly, "deliveryTimeout", "0s"),
		`checkpointInterval is "10"`:            sqlNode(aggregator, hourly, "checkpointInterval", 10),
		"a variable has no value":               sqlNode(aggregator, hourly, "stateDir", "${global.data}/weir"),
		"only a shell expands ~":                sqlNode(aggregator, hourly, "stateDir", "~/weir"),
		"must be stream or batch":               sqlNode(transform, hot, "mode", "bulk"),
		"joinMaxRows cannot be negative":        sqlNode(join, acked, "joinMaxRows", -1),
		"join query, which x/streamTransform does not run: use x/streamJoin":        sqlNode(transform, acked),
		"window query, which x/streamJoin does not run: use x/streamAggregator":     sqlNode(join, hourly),
		"row query, which x/streamJoin does not run: use x/streamTransform":         sqlNode(join, hot),
		"batch query, which x/streamAggregator does not run: use x/streamTransform": sqlNode(aggregator, hourly, "mode", "batch"),
		"WITHIN": sqlNode(join, "SELECT c.id FROM cmd c JOIN ack a ON c.id = a.id"),
	} {
		_, err := load(t, dsl(t, []node{bad}))
		assert.ErrorContains(t, err, want)
	}
}

func TestAnUnknownKeyDrawsAWarning(t *testing.T) {
	h := start(t, []node{sqlNode(aggregator, hourly, "flushOnn", "end", "InputFormat", "auto", "tables", nil)})
	assert.Equal(t, `x/streamAggregator test/q: unknown configuration key "flushOnn" is ignored; did you mean flushOn?`, h.log())
}

func TestAKeyOfAnotherNodeDrawsAWarning(t *testing.T) {
	assert.Contains(t, start(t, []node{sqlNode(transform, hot, "joinMaxRows", 5)}).log(), `key "joinMaxRows" is ignored`)
}

func TestDurabilityWithNoStateDirDrawsAWarning(t *testing.T) {
	for key, value := range map[string]string{"durability": "sync", "checkpointInterval": "1m"} {
		assert.Contains(t, start(t, []node{sqlNode(aggregator, hourly, key, value)}).log(), "ignored without stateDir", key)
	}
}

func TestAFieldThatWasClearedHasItsDefault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		t.Chdir(t.TempDir())
		p, cleared := newPlant(t), witness("a")
		for _, field := range rulego.Registry.GetComponentForms()[aggregator].Fields[1:] {
			cleared.Configuration[field.Name] = ""
		}
		cleared.Configuration["stateDir"] = " "
		chain := p.chain("c", []node{p.shuffle("in"), cleared}, "in Success a")
		p.burst(chain, upTo(100))
		assert.Equal(t, upTo(100), p.settle(chain)["a"])
		assert.False(t, figuresOf(t, chain, "a").Durable)
		assert.Empty(t, p.logs.log())
	})
}

func TestEditorForms(t *testing.T) {
	for nodeType, relations := range map[string][]string{
		transform:  {types.Success, types.False, types.Failure},
		aggregator: {types.Success, streamEvent, types.Failure},
		join:       {types.Success, streamEvent, types.Failure},
	} {
		form := rulego.Registry.GetComponentForms()[nodeType]
		assert.Equal(t, "stream", form.Category)
		assert.Contains(t, form.Label, "Stream")
		assert.NotEmpty(t, form.Desc)
		assert.Equal(t, relations, *form.RelationTypes)
		require.Equal(t, "sql", form.Fields[0].Name)
		assert.Subset(t, form.Fields[0].Component, keys{"type": "codeEditor", "language": "sql"})

		// The editor saves every field with its default.
		saved := sqlNode(nodeType, "")
		for _, field := range form.Fields {
			assert.NotEmpty(t, field.Label)
			assert.NotEmpty(t, field.Desc)
			saved.Configuration[field.Name] = field.DefaultValue
		}
		_, hasMode := saved.Configuration["mode"]
		_, hasJoinLimit := saved.Configuration["joinMaxRows"]
		assert.Equal(t, []bool{nodeType == transform, nodeType != transform}, []bool{hasMode, hasJoinLimit})
		assert.Contains(t, saved.Configuration, "tables")
		saved.Configuration["sql"] = map[string]string{transform: hot, aggregator: hourly, join: acked}[nodeType]
		assert.Empty(t, start(t, []node{saved}).log())
	}
}
