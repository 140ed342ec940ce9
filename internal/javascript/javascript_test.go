package javascript_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dop251/goja"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/javascript"
)

// lines holds results and rejections as text.
type lines []string

func compile(t *testing.T, sql string, function engine.ScriptFunction) *engine.Query {
	t.Helper()
	query, err := engine.Compile(sql, engine.WithFunctions(javascript.Compile, function))
	require.NoError(t, err)
	return query
}

func run(query *engine.Query, rows ...string) (got lines) {
	pipeline := query.Start(engine.Sink{
		Result: func(result engine.Result) { got = append(got, result.String()) },
		Reject: func(rejection engine.Rejection) { got = append(got, rejection.Err.Error()) },
	}, engine.Limits{})
	for _, row := range rows {
		pipeline.Push(engine.Batch{Now: time.Unix(1700000000, 0), Rows: []engine.Row{{JSON: []byte(row)}}})
	}
	return got
}

func TestAScriptGivesAValueOrRejectsTheRow(t *testing.T) {
	for body, want := range map[string]string{
		"return [x * 2, none, row.o.k, [1, , 2]]":            `{"r":[5,null,"v",[1,null,2]]}`,
		"row.o.n = 1; return row.o":                          `{"r":{"k":"v","n":1}}`,
		"var a = row.a; a.push(3); return a.map(n => n + 1)": `{"r":[2,3,4]}`,
		"return row.a":      `{"r":[1,2]}`,
		"":                  `{"r":null}`,
		"return new Date()": `{"r":"` + time.Unix(1700000000, 0).Format(time.RFC3339) + `"}`,
		"return [typeof require, typeof fetch].join()":        `{"r":"undefined,undefined"}`,
		"throw new Error('too warm')":                         "f: Error: too warm",
		"return {get a() { throw new Error('in a getter') }}": "in a getter",
		"return 0 / 0":          "f: its result is NaN",
		"return f(x)":           "f: its calls nest deeper than the limit of 1000",
		"return new Array(1e9)": "f: its result passes the limit",
		"var loop = {}; loop.self = loop; return loop":         "f: its result passes the limit",
		"return eval('1\\n//# sourceMappingURL=no-such-file')": `{"r":1}`,
	} {
		query := compile(t, "SELECT f(x, none, *) AS r FROM s", engine.ScriptFunction{Name: "f", Source: "function f(x, none, row) {" + body + "}"})
		got := run(query, `{"x":2.5,"o":{"k":"v"},"a":[1,2]}`)
		require.Len(t, got, 1, body)
		assert.Contains(t, got[0], want, body)
	}
}

func TestACallThatRunsTooLongRejectsOnlyItsRow(t *testing.T) {
	t.Parallel()
	query := compile(t, "SELECT f(x) AS r FROM s", engine.ScriptFunction{Name: "f", Source: "function f(x) { while (x) { try { for (;;) {} } catch (e) {} } return 'done' }"})
	assert.Equal(t, lines{"f: it ran for longer than the limit of 1s", `{"r":"done"}`}, run(query, `{"x":true}`, `{"x":false}`))
}

func TestMemoryIsBounded(t *testing.T) {
	call := func(source string, rows ...string) lines {
		return run(compile(t, "SELECT f(x) AS r FROM s", engine.ScriptFunction{Name: "f", Source: source}), rows...)
	}
	for _, huge := range []string{
		"'x'.repeat(1e9)", "''.padStart(1e9)", "''.padEnd(1e9)", "new Array(1e9).fill(0)", "new Array(1e9).join('x')",
		"Array.from({length: 1e9})", "new ArrayBuffer(1e9)", "new Float64Array(1e7)",
		"[...Array(1e9)]", "new Set(Array(1e9))", "Array(1e9).sort()", "Array(1e9).indexOf(1)", "[Array(1e9)].flat()", "[].concat(Array(1e9))",
		"Math.max.apply(null, {length: 1e9})", "Reflect.construct(Array, Array(1e9))", "String.raw({raw: {length: 1e9}})", "Array(1e9).toLocaleString()",
		"many.join()", "String([many])", "''.concat(...many)", "JSON.stringify({a: long.repeat(9) + long.repeat(9)}, ['a'])", "JSON.stringify(Array(1e9))",
		"JSON.parse('['.repeat(1e6))", "JSON.parse('[' + '0,'.repeat(2e6) + '0]')", "(long + long).split('')", "[...long + long]", "Object.keys(long + long)",
		"short.replaceAll('x', long)", "short.replace(/x/g, long)", "short.replace(/x/g, () => long)", "long.replaceAll('', '$`')",
		"encodeURIComponent(long + long)", "[...new Uint8Array(1e7)]", "(x[1e9] = 1, x.slice())",
	} {
		const values = "const short = 'x'.repeat(1e3), long = short.repeat(1e3), many = Array(1e3).fill(long);"
		assert.Contains(t, call("function f(x) {"+values+"return ("+huge+").length }", `{"x":[]}`)[0], "is over the limit", huge)
	}
	assert.Equal(t, lines{`{"r":["abab","007",[0,0],"1,2",["a"],1.5,true,true,[3,4]]}`}, call(`function f() {
		const bytes = new Uint8Array(new ArrayBuffer(4)), view = new DataView(bytes.buffer)
		bytes.set([0x3f, 0xc0])
		return ['ab'.repeat(2), '7'.padStart(3, '0'), Array(2).fill(0), [1, 2].join(), Array.from('a'), view.getFloat32(0),
			bytes instanceof Uint8Array, bytes.buffer instanceof ArrayBuffer, [...Uint8Array.from([2, 3, 4]).slice(1)]]
	}`, `{}`))

	got := call("let s = 'x'.repeat(1e6), all = []; function f(x) { while (x) all.push(s + all.length); return all.length }", `{"x":true}`, `{"x":false}`)
	assert.Regexp(t, "limit of (about 32 MiB|1s)", got[0])
	assert.Equal(t, `{"r":0}`, got[1], "what it took is let go")

	got = call("const f = (() => { const all = new Map(); return () => all.set(all.size, 'x'.repeat(1e5)).size })()", slices.Repeat([]string{`{}`}, 250)...)
	at := slices.Index(got, "f: its global variables passed the limit of 16 MiB, and start afresh")
	require.InDelta(t, 175, at, 25)
	assert.Equal(t, `{"r":1}`, got[at+1])
}

func TestLimitsLeaveBuiltInsAsTheyAre(t *testing.T) {
	for _, expression := range []string{
		"[1, [2, [3, null]], {}, undefined, 'a'].join('-')", "[[1, [2]], 3].flat().concat([4], 5).length", "[3, 1, 2].sort().map(n => n * 2).reverse().toString()",
		"new Uint8Array([1, 2]).join('+') + [1, 'a'].toLocaleString()", "[...'ab', ...[1].entries(), ...new Set([1, 1])].join()", "Math.max.apply(null, [1, 3])",
		"'a-b-c'.replace('-', '$&$`') + 'a-b'.replaceAll('-', (m, at) => at) + 'a1b2'.replace(/(\\d)/g, '<$1>') + 'ab'.replaceAll(/./g, c => c + c)",
		"'a,b;c'.split(/[,;]/).concat('a b'.split(' ', 1), 'ab'.split(), 'a1'.match(/\\d/g), [...'a1'.matchAll(/\\d/g)].length).join()",
		"JSON.stringify({b: [1, {a: 2, c: undefined}], a: new Date(0)}, null, 1) + JSON.stringify({b: 1, a: {a: 2}, c: 3}, ['a', 'b']) + JSON.stringify(undefined)",
		"JSON.stringify({a: 1}, function (key, v) { return key ? this[key] + v : v }) + JSON.parse('[' + '1,'.repeat(999) + '\"[[\"]', (_, v) => v).length",
		"String.raw`a${1}\\n` + encodeURIComponent('é ') + 'a'.concat(1, [2]) + Object.entries(Object.assign({}, {a: 1}, 'x'))",
	} {
		plain, err := goja.New().RunString(expression)
		require.NoError(t, err)
		script, err := javascript.Compile(engine.ScriptFunction{Name: "f", Source: "const f = () => " + expression})
		require.NoError(t, err)
		call, err := script.Start(engine.ScriptHost{Now: time.Now})
		require.NoError(t, err)
		got, err := call(nil)
		require.NoError(t, err, expression)
		assert.Equal(t, plain.Export(), got, expression)
	}
}

func TestEachCallInEachPipelineHasItsOwnVariables(t *testing.T) {
	query := compile(t, "SELECT step(1) AS a, STEP(10) AS b FROM s",
		engine.ScriptFunction{Name: "step", Source: "var n = 0; function step(by) { return n += by }"})
	for range 2 {
		assert.Equal(t, lines{`{"a":1,"b":10}`, `{"a":2,"b":20}`}, run(query, `{}`, `{}`))
	}
}

func TestRandomNumbersRepeatOnAReplay(t *testing.T) {
	query := compile(t, "SELECT f() AS r FROM s", engine.ScriptFunction{Name: "f", Source: "const f = () => Math.random()"})
	first := run(query, `{}`, `{}`)
	assert.NotEqual(t, first[0], first[1])
	assert.Equal(t, first, run(query, `{}`, `{}`))
}

func TestAnAggregateGetsAnArrayForEachArgument(t *testing.T) {
	function := engine.ScriptFunction{Name: "f", Source: "function f(a, b) { return [a, b] }", Aggregate: true}
	rows := []string{`{"x":1}`, `{"y":2}`}
	assert.Equal(t, lines{`{"r":[[1,null],[{"x":1},{"y":2}]]}`}, run(compile(t, "SELECT f(x, *) AS r FROM s GROUP BY CountingWindow(2)", function), rows...))
	assert.Equal(t, lines{`{"r":[[],null]}`, `{"r":[[2],null]}`}, run(compile(t, "SELECT f(y) FILTER (WHERE y > 0) OVER () AS r FROM s", function), rows...))
}

func TestASourceIsChecked(t *testing.T) {
	require.NoError(t, javascript.Check("f", "function f() {}\n//# sourceMappingURL=no-such-file"))
	require.ErrorContains(t, javascript.Check("f", "function f( {"), "SyntaxError")
	require.ErrorContains(t, javascript.Check("f", "var f = 1"), `defines no function "f"`)
	require.ErrorContains(t, javascript.Check("f", "function f() {}; missing()"), "missing is not defined")
	require.ErrorContains(t, javascript.Check("f", strings.Repeat(" ", 1<<20)), "limit of 256 KiB")
}

func TestInEKuipersDialectAScriptNamesItsColumnAndYieldsToBuiltIns(t *testing.T) {
	functions := engine.WithFunctions(javascript.Compile,
		engine.ScriptFunction{Name: "Twice", Source: "function Twice(x) { return 2 * x }"},
		engine.ScriptFunction{Name: "abs", Source: "function abs() { return 'mine' }"},
		engine.ScriptFunction{Name: "joined", Source: "function joined(all) { return all.join('+') }", Aggregate: true})
	for sql, want := range map[string]lines{
		"SELECT Twice(x), abs(x), Twice(x) / 4 AS quarter FROM s WHERE x > 2":               {`{"Twice":6,"abs":3,"quarter":1}`},
		"SELECT joined(x) AS j, sum(Twice(x)) FROM s GROUP BY COUNTWINDOW(2) HAVING j > ''": {`{"j":"1+3","sum":8}`},
	} {
		query, err := engine.Compile(sql, functions, engine.WithDialect(engine.DialectEKuiper))
		require.NoError(t, err)
		assert.Equal(t, want, run(query, `{"x":1}`, `{"x":3}`), sql)
	}
}
