package declaration_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine/declaration"
)

func TestCreateGivesFieldsAndOptions(t *testing.T) {
	got, err := declaration.Parse("create table `my table` (id BIGINT DEFAULT -1, t float default 2, on_ Boolean DEFAULT \"true\"," +
		` parts ARRAY(STRUCT(name STRING DEFAULT 'a\tb', at DATETIME)),) with (datasource="a/b" Kind="SCAN", SHARED=TRUE, type="file", TYPE="mqtt");`)
	require.NoError(t, err)
	part := declaration.Type{Name: "struct", Fields: []declaration.Field{
		{Name: "name", Type: declaration.Type{Name: "string"}, Default: "a\tb"}, {Name: "at", Type: declaration.Type{Name: "datetime"}},
	}}
	assert.Equal(t, &declaration.Statement{
		Verb: declaration.Create, Kind: declaration.Table, Name: "my table",
		Fields: []declaration.Field{
			{Name: "id", Type: declaration.Type{Name: "bigint"}, Default: int64(-1)},
			{Name: "t", Type: declaration.Type{Name: "float"}, Default: 2.0},
			{Name: "on_", Type: declaration.Type{Name: "boolean"}, Default: true},
			{Name: "parts", Type: declaration.Type{Name: "array", Element: &part}},
		},
		Options: map[string]string{"DATASOURCE": "a/b", "KIND": "scan", "SHARED": "true", "TYPE": "mqtt"},
	}, got)
}

func TestOtherStatementsGiveTheirVerbAndName(t *testing.T) {
	for sql, want := range map[string][3]string{
		"show tables;": {"SHOW", "table", ""}, "SHOW STREAMS": {"SHOW", "stream", ""}, "Describe stream s": {"DESCRIBE", "stream", "s"},
		"explain table t": {"EXPLAIN", "table", "t"}, "drop stream s;": {"DROP", "stream", "s"},
	} {
		got, err := declaration.Parse(sql)
		require.NoError(t, err, sql)
		assert.Equal(t, want, [3]string{string(got.Verb), string(got.Kind), got.Name})
	}
}

func TestFaultsHaveTheirPlaceAndCause(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT * FROM s`:                                       "line 1, column 1: expected CREATE",
		"CREATE STREAM s (\na INT) WITH ()":                     "line 2, column 3: expected a type",
		`CREATE STREAM s () WITH (TOPIC="a")`:                   "expected an option",
		`CREATE STREAM s () WITH (SHARED="yes")`:                "SHARED must be true or false",
		`CREATE STREAM s () WITH (EXTRA="{")`:                   "EXTRA must be JSON",
		`CREATE STREAM s () WITH (FORMAT="xml")`:                `there is no FORMAT "xml"`,
		`CREATE STREAM s (a BIGINT DEFAULT 1.5) WITH ()`:        `"1.5" is no BIGINT`,
		`CREATE STREAM s (a STRING) WITH (FORMAT="binary")`:     "only one field, of type BYTEA",
		`CREATE TABLE t () WITH (TYPE="memory", KIND="lookup")`: "needs the option KEY",
		`CREATE STREAM s () WITH (); SELECT 1 FROM s`:           "expected the end of the statement",
		"CREATE STREAM s (a " + strings.Repeat("ARRAY(", 1000):  "deeper than the limit",
	} {
		_, err := declaration.Parse(sql)
		assert.ErrorContains(t, err, want, sql)
	}
}

func TestSourcesNamesEachOnce(t *testing.T) {
	names, err := declaration.Sources("SELECT * FROM plant/line1 AS a LEFT JOIN t ON a.k = t.k INNER JOIN t AS u ON a.k = u.k")
	require.NoError(t, err)
	assert.Equal(t, []string{"plant/line1", "t"}, names)
	_, err = declaration.Sources("SELECT FROM s")
	assert.ErrorContains(t, err, "column 8")
}
