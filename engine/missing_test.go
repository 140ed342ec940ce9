package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func statsAfter(t *testing.T, sql string, rows []string, options ...engine.Option) engine.Stats {
	t.Helper()
	d := newDriver(t, sql, engine.Limits{}, straight, options...)
	d.push(rows...)
	return d.pipeline.Stats()
}

func TestAFieldThatNoRowHasHadIsReported(t *testing.T) {
	rows := []string{`{"temperature":1,"Hum":null,"payload":{"volts":3},"list":[{"amps":1}],"a.b":1}`, ` {"rare":1,"list":[]}`}
	missing := func(field, nearest string, rows int64) []engine.MissingField {
		return []engine.MissingField{{Stream: "s", Field: field, Nearest: nearest, Rows: rows}}
	}
	for sql, want := range map[string][]engine.MissingField{
		"SELECT temperature, Hum, rare, payload.volts, a.b, meta(topic) FROM s": nil,
		"SELECT temperature * 2 AS twice FROM s WHERE twice > 1":                nil,
		"SELECT rare, payload.volts FROM (SELECT * FROM s)":                     nil,

		"SELECT rare FROM s WHERE temprature > 1":                       missing("temprature", "temperature", 2),
		"SELECT avg(hum) FROM s":                                        missing("hum", "Hum", 2),
		"SELECT temp FROM s UNION ALL SELECT temp FROM s":               missing("temp", "temperature", 2),
		"SELECT volts FROM s":                                           missing("volts", "payload.volts", 2),
		"SELECT payload.volt FROM s":                                    missing("payload.volt", "payload.volts", 2),
		"SELECT pressure FROM s":                                        missing("pressure", "", 2),
		"SELECT rare FROM s WITH (TIMESTAMP='rar')":                     missing("rar", "rare", 2),
		"SELECT hum FROM (SELECT * FROM s)":                             missing("hum", "Hum", 2),
		"SELECT payload.volt FROM (SELECT payload FROM s)":              missing("payload.volt", "payload.volts", 1),
		"SELECT amp FROM (SELECT unnest(list) FROM s)":                  missing("amp", "amps", 1),
		"SELECT x.amp FROM s CROSS JOIN UNNEST(list) AS t(x)":           missing("x.amp", "x.amps", 1),
		"SELECT temperature AS t, t AS again FROM s WHERE rare IS NULL": missing("t", "", 2),
	} {
		assert.Equal(t, want, statsAfter(t, sql, rows).MissingFields, sql)
	}
}

func TestAFieldThatOtherDialectsReadOtherwiseIsNamedWithWhatToWrite(t *testing.T) {
	const pi, array = "for the number, write pi()", "for an array of one element, write [x] in place of ARRAY[x]"
	piWarning, arrayWarning := "PI is read as a field; "+pi+"; for the field, write `PI`", "ARRAY is read as a field; "+array+"; for the field, write `ARRAY`"
	for sql, want := range map[string][]string{
		"SELECT PI * r, PI * 2, ARRAY[r] FROM s":            {piWarning, arrayWarning},
		"SELECT ARRAY['a'] FROM (SELECT * FROM s)":          {arrayWarning},
		"SELECT `PI`, `ARRAY`[0], pi, array[0] AS a FROM s": nil,
		"SELECT s.PI, PI(), ARRAY[1, 2], ARRAY AS a FROM s": nil,
		"SELECT pi() AS PI, PI * r FROM s":                  nil,
		"SELECT PI * r FROM (SELECT 3.14 AS PI, r FROM s)":  nil,
		"SELECT PI.v FROM s PI":                             nil,
	} {
		assert.Equal(t, want, compile(t, sql).Warnings(), sql)
	}
	for sql, hint := range map[string]string{"SELECT pi * r FROM s": pi, "SELECT array[r] FROM s": array, "SELECT ARRAY['a'] FROM s": array} {
		missing := statsAfter(t, sql, []string{`{"r":1}`}).MissingFields
		require.Len(t, missing, 1, sql)
		assert.Contains(t, missing[0].String(), "so it is NULL; "+hint, sql)
	}
}

func TestAFieldIsMissingOnlyUntilARowHasIt(t *testing.T) {
	pipeline := compile(t, "SELECT o.k FROM s").Start(engine.Sink{}, engine.Limits{})
	push := func(row map[string]any) []engine.MissingField {
		pipeline.Push(engine.Batch{Rows: []engine.Row{{Map: row}}})
		return pipeline.Stats().MissingFields
	}
	assert.Empty(t, pipeline.Stats().MissingFields)
	missing := push(map[string]any{"o": map[string]any{"K": 1}})
	require.Len(t, missing, 1)
	assert.Equal(t, `no row of s has had the field "o.k", so it is NULL; did you mean "o.K"?`, missing[0].String())
	assert.Empty(t, push(map[string]any{"o": map[string]any{"k": nil}}))
	assert.Empty(t, push(map[string]any{}))
}

func TestAJoinReportsTheFieldsThatNoSourceHas(t *testing.T) {
	table := engine.NewTable("d")
	require.NoError(t, table.Replace(slices.Values([]engine.Row{{JSON: []byte(`{"id":1,"site":"north"}`)}})))
	stats := statsAfter(t, "SELECT site, stie, d.name FROM s JOIN d ON k = d.id", []string{`{"k":2}`}, engine.WithTable(table))
	assert.Equal(t, []engine.MissingField{{Stream: "s", Field: "stie", Nearest: "site", Rows: 1}, {Stream: "d", Field: "name", Rows: 1}}, stats.MissingFields)

	stats = statsAfter(t, "SELECT hum, b.temp FROM a JOIN b WITHIN 1 SECOND ON a.k = b.k", []string{`@a {"k":1,"temp":1}`, `@b {"k":2,"hum":1}`})
	assert.Equal(t, []engine.MissingField{{Stream: "b", Field: "temp", Rows: 1}}, stats.MissingFields)
}

func TestAMissingFieldCostsNoMemoryOnceItsNamesAreSampled(t *testing.T) {
	pipeline := compile(t, "SELECT v * 2 AS u, gone FROM s WHERE u > 0 OR w > 0").Start(engine.Sink{}, engine.Limits{})
	var rows []engine.Row
	for i := range 2000 {
		rows = append(rows, engine.Row{JSON: fmt.Appendf(nil, `{"v":"text","w":1,"o":{"k%d":1},"%s%d":1}`, i, strings.Repeat("long", 100), i)})
	}
	for range 100 {
		pipeline.Push(engine.Batch{Rows: rows})
	}
	assert.Zero(t, testing.AllocsPerRun(3, func() { pipeline.Push(engine.Batch{Rows: rows}) }))
}

func TestAValueOfTheWrongTypeIsReportedWithItsExpression(t *testing.T) {
	rows := []string{`{"t":"n/a","z":0,"on":"open"}`, `{"t":20,"z":0,"on":true}`, `{"t":"err","z":1,"on":true}`}
	for sql, want := range map[string][]engine.InvalidValue{
		"SELECT z FROM s":                                   nil,
		"SELECT t *\n  1.8 + 32 AS f FROM s":                {{"t * 1.8", 2, `"n/a"`}},
		"SELECT 1 / z AS r, -t AS m FROM s":                 {{"1 / z", 2, "1 and 0"}, {"-t", 2, `"n/a"`}},
		"SELECT z FROM s WHERE `on` AND t > 5":              {{"`on`", 1, `"open"`}, {"t > 5", 2, `"n/a"`}},
		"SELECT avg(t), max(t) FROM s":                      {{"avg(t)", 2, `"n/a"`}, {"max(t)", 2, `"n/a"`}},
		"SELECT increase(t) AS i, mod(2, z) AS m FROM s":    {{"increase(t)", 2, `"n/a"`}, {"mod(2, z)", 2, "2 and 0"}},
		"SELECT max(t) OVER () AS m FROM s":                 {{"max(t) OVER ()", 2, `"n/a"`}},
		"SELECT t BETWEEN 1 AND z AS b, `on` IN (1) FROM s": {{"t BETWEEN 1 AND z", 4, `"n/a"`}, {"`on` IN (1)", 2, "true"}},
	} {
		stats, total := statsAfter(t, sql, rows), int64(0)
		assert.Equal(t, want, stats.InvalidValues, sql)
		for _, invalid := range stats.InvalidValues {
			total += invalid.Count
		}
		assert.Equal(t, stats.Invalid, total, sql)
	}
	assert.Equal(t, `t > 5 could not use a value 2 times, such as "n/a"`, engine.InvalidValue{Expression: "t > 5", Count: 2, Example: `"n/a"`}.String())
}

func TestFieldsLeavesOutWhatARowMayLack(t *testing.T) {
	query, err := engine.Compile("SELECT v * 2 AS u, site, s.disk.free, d.name FROM s JOIN d ON k = d.id WHERE u > 1", engine.WithTable(engine.NewTable("d")))
	require.NoError(t, err)
	assert.Equal(t, []string{"k", "disk"}, query.Fields())
	assert.Equal(t, []string{"id", "name"}, query.FieldsOf("d"))
	assert.ElementsMatch(t, []string{"u", "v", "site", "disk.free"}, query.OptionalFields("s"))
	assert.ElementsMatch(t, []string{"u", "v", "site"}, query.OptionalFields("d"))
}

func TestNormalizeJSON(t *testing.T) {
	normal, err := engine.NormalizeJSON([]byte(`[{"a":NaN,"b":"NaN"}, -Infinity]`))
	require.NoError(t, err)
	assert.Equal(t, `[{"a":null,"b":"NaN"}, null]`, string(normal))
	var rejection engine.Rejection
	_, err = engine.NormalizeJSON([]byte(`{"a":NaNa}`))
	require.ErrorAs(t, err, &rejection)
	assert.Equal(t, engine.ReasonMalformed, rejection.Reason)
}
