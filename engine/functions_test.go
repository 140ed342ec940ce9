package engine_test

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/rulego/streamsql/functions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func registerScalar(t *testing.T, name string, run func(*functions.FunctionContext, []any) (any, error)) {
	t.Helper()
	require.NoError(t, functions.RegisterCustomFunction(name, functions.TypeCustom, "test", "made by a test", 0, -1, run))
	t.Cleanup(func() { functions.Unregister(name) })
}

func register(t *testing.T, function functions.Function) {
	t.Helper()
	require.NoError(t, functions.Register(function))
	t.Cleanup(func() { functions.Unregister(function.GetName()) })
}

// replayedRange is an aggregate as StreamSQL's users write them. Its optional second argument scales the result.
type replayedRange struct {
	*functions.BaseFunction
	Low, High, Scale float64
}

func newRange(name string) replayedRange {
	return replayedRange{functions.NewBaseFunction(name, functions.TypeAggregation, "test", "max less min", 1, 2), math.MaxFloat64, -math.MaxFloat64, 1}
}

func (r *replayedRange) Execute(*functions.FunctionContext, []any) (any, error) { return nil, nil }
func (r *replayedRange) New() functions.AggregatorFunction                      { n := newRange(r.GetName()); return &n }
func (r *replayedRange) Clone() functions.AggregatorFunction                    { c := *r; return &c }
func (r *replayedRange) Reset()                                                 { *r = newRange(r.GetName()) }
func (r *replayedRange) Result() any                                            { return (r.High - r.Low) * r.Scale }
func (r *replayedRange) Add(v any) {
	r.Low, r.High = min(r.Low, v.(float64)), max(r.High, v.(float64))
}

func (r *replayedRange) Init(args []any) error {
	if len(args) == 2 {
		scale, ok := args[1].(int)
		if !ok {
			return errors.New("the scale must be whole")
		}
		r.Scale = float64(scale)
	}
	return nil
}

type mergeableRange struct{ replayedRange }

var _ engine.MergeableAggregate = (*mergeableRange)(nil)

func (m *mergeableRange) New() functions.AggregatorFunction {
	return &mergeableRange{newRange(m.GetName())}
}
func (m *mergeableRange) MarshalBinary() ([]byte, error) { return json.Marshal(m) }
func (m *mergeableRange) UnmarshalBinary(b []byte) error { return json.Unmarshal(b, m) }
func (m *mergeableRange) Merge(other functions.AggregatorFunction) {
	m.Add(other.(*mergeableRange).Low)
	m.Add(other.(*mergeableRange).High)
}

func registerRanges(t *testing.T) {
	t.Helper()
	replayed := newRange("replayed_range")
	register(t, &replayed)
	register(t, &mergeableRange{newRange("mergeable_range")})
}

func results(t *testing.T, sql string, rows ...string) []string {
	t.Helper()
	d := newDriver(t, sql, engine.Limits{}, restoring)
	d.push(rows...)
	d.flush()
	return d.takeEvents()
}

func TestAUsersFunctionGetsValuesAsStreamSQLGivesThem(t *testing.T) {
	var got []any
	var row map[string]any
	registerScalar(t, "probe", func(ctx *functions.FunctionContext, args []any) (any, error) {
		got, row = args, ctx.Data
		return map[string]any{"n": uint8(1), "f": float32(0.1), "nan": math.NaN(), "list": []string{"a"}}, nil
	})
	events := results(t, "SELECT PROBE(n, big, s, o, true, now()) AS r, probe(n, absent) AS skipped FROM stream",
		`{"n":1,"big":9007199254740993,"s":"x","o":{"a":[2]}}`)
	assert.Equal(t, []string{`< {"r":{"f":0.1,"list":["a"],"n":1,"nan":null},"skipped":null}`}, events)
	assert.Equal(t, []any{1.0, int64(9007199254740993), "x", map[string]any{"a": []any{2.0}}, true, epoch}, got)
	assert.Equal(t, "x", row["s"])
}

func TestAUsersFunctionCannotBringThePipelineDown(t *testing.T) {
	registerScalar(t, "risky", func(_ *functions.FunctionContext, args []any) (any, error) {
		loop := map[string]any{}
		loop["self"] = loop
		switch args[0] {
		case "panic":
			panic("boom")
		case "error":
			return nil, errors.New("no good")
		case "channel":
			return make(chan int), nil
		case "loop":
			return loop, nil
		}
		return args[0], nil
	})
	got := results(t, "SELECT risky(v) AS r FROM stream", `{"v":"panic"}`, `{"v":"error"}`, `{"v":"channel"}`, `{"v":"loop"}`, `{"v":1}`)
	checkEvents(t, "", []string{"! function panic: boom", "! function no good", "! function unsupported type", "! function nested deeper", `< {"r":1}`}, got)
}

func TestRemovingAFunctionLeavesLoadedQueriesRunning(t *testing.T) {
	registerRanges(t)
	registerScalar(t, "twice", func(_ *functions.FunctionContext, args []any) (any, error) { return 2 * args[0].(float64), nil })
	const sql = "SELECT replayed_range(twice(v), 10) AS a, mergeable_range(DISTINCT v) AS b FROM stream GROUP BY CountingWindow(2)"
	d := newDriver(t, sql, engine.Limits{}, restoring)
	for _, name := range []string{"twice", "replayed_range", "mergeable_range"} {
		require.True(t, functions.Unregister(name))
	}
	d.push(`{"v":1}`, `{"v":4}`)
	assert.Equal(t, []string{`< {"a":60,"b":3}`}, d.takeEvents())
	_, err := engine.Compile(sql)
	assert.ErrorContains(t, err, "there is no function replayed_range")
}

func TestAUsersFunctionTakesThePlaceOfOneThatWeirAdded(t *testing.T) {
	registerScalar(t, "substr", func(*functions.FunctionContext, []any) (any, error) { return "theirs", nil })
	registerScalar(t, "arg_max", func(*functions.FunctionContext, []any) (any, error) { return "scalar", nil })
	assert.Equal(t, []string{`< {"a":"theirs","b":"scalar"}`}, results(t, "SELECT substr('abc', 1) AS a, arg_max(1, 2) AS b FROM stream", "{}"))
}

func TestAPanicInAUsersAggregateRejectsOneResult(t *testing.T) {
	registerRanges(t)
	for _, name := range []string{"replayed_range", "mergeable_range"} {
		got := results(t, "SELECT d, "+name+"(v) AS r FROM stream GROUP BY d", `{"d":1,"v":"not a float64"}`, `{"d":2,"v":5}`, `{"d":3}`)
		checkEvents(t, name, []string{"!r function " + name + ": panic", `<f {"d":2,"r":0}`, `<f {"d":3,"r":null}`}, got)
	}
}

func TestAUsersAggregateIsCheckedAtLoad(t *testing.T) {
	registerRanges(t)
	for arguments, want := range map[string]string{"v, 1.5": "the scale must be whole", "v, w": "must be constants", "": "takes 1 to 2 arguments"} {
		_, err := engine.Compile("SELECT replayed_range(" + arguments + ") FROM stream")
		assert.ErrorContains(t, err, want)
	}
}

func TestAMergeableAggregateKeepsNoRows(t *testing.T) {
	registerRanges(t)
	d := newDriver(t, "SELECT mergeable_range(v) FROM stream", engine.Limits{}, straight)
	d.push(`{"v":1}`)
	one := d.stat("StateBytes")
	d.push(`{"v":2}`, `{"v":3}`)
	assert.Equal(t, one, d.stat("StateBytes"))
}

func TestEveryFunctionOfStreamSQLIsListedAndCallable(t *testing.T) {
	listed := map[string]engine.Function{}
	for _, function := range engine.Functions() {
		listed[function.Name] = function
	}
	samples := []string{"1", "'x'", "[1]", "'2025-01-01'", "NULL", "-9e18", "true", "now()"}
	for name, function := range functions.ListAll() {
		if function.GetType() == functions.TypeAnalytical {
			continue
		}
		assert.NotEmpty(t, listed[name].Description, name)
		arguments := strings.Split("a,b,c", ",")[:function.GetMinArgs()]
		if listed[name].Kind == "aggregate" && len(arguments) == 2 {
			arguments[1] = "1"
		}
		call := name + "(" + strings.Join(arguments, ", ") + ")"
		query, err := engine.Compile("SELECT " + call + " FROM stream GROUP BY CountingWindow(1)")
		if name == "expr" {
			query, err = engine.Compile("SELECT expr('a + b') FROM stream")
		}
		require.NoError(t, err, name)
		answers := 0
		pipeline := query.Start(engine.Sink{Result: func(r engine.Result) { assert.True(t, json.Valid(r.JSON), call) }}, engine.Limits{})
		for _, a := range samples {
			for _, b := range samples {
				row := strings.NewReplacer("'", `"`, "NULL", "null", "now()", "{}").Replace(`{"a":` + a + `,"b":` + b + `,"c":` + b + "}")
				taken, _ := pipeline.Push(engine.Batch{Now: time.Unix(1, 0), Rows: []engine.Row{{JSON: []byte(row)}}})
				answers += taken
			}
		}
		assert.Equal(t, len(samples)*len(samples), answers, name)
		assert.Zero(t, pipeline.Stats().Rejected[engine.ReasonMalformed], name)
	}
}

func TestEachOfEKuipersFunctionsIsListedAndCallable(t *testing.T) {
	functions := engine.DialectFunctions(engine.DialectEKuiper)
	assert.Greater(t, len(functions), 175)
	for _, f := range functions {
		assert.NotEmpty(t, f.Description, f.Name)
		_, err := engine.Compile("SELECT "+f.Name+"(a, b, c, d, e) FROM s", engine.WithDialect(engine.DialectEKuiper))
		if err != nil {
			assert.NotContains(t, err.Error(), "there is no function", f.Name)
		}
	}
}
