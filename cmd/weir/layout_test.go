package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestADoubtInATableNamesTheFlagThatSettlesIt(t *testing.T) {
	args := []string{
		"query", "SELECT m.gain FROM s JOIN m ON id = m.id", writeFile(t, "s.csv", "id\n1\n"),
		"--table", "m=" + writeFile(t, "m.csv", "id;gain\n1;1,234\n"),
	}
	got := weir(t, args...)
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, "give --table-decimal comma or --table-decimal point")
	assert.Equal(t, outcome{stdout: `{"gain":1.234}` + "\n"}, weir(t, append(args, "--table-decimal", "comma")...))
	assert.Equal(t, outcome{stdout: `{"gain":1234}` + "\n"}, weir(t, append(args, "--table-decimal", "point")...))
}

func TestBooleansInCSVAreExplainedOnlyWhereTheyFail(t *testing.T) {
	rows := writeFile(t, "s.csv", "id,on\n1,TRUE\n2,FALSE\n")
	assert.Contains(t, weir(t, "query", "SELECT id FROM s WHERE on", rows).stderr, "write CAST(on AS BOOLEAN)")
	assert.Equal(t, outcome{stdout: `{"id":1}` + "\n"}, weir(t, "query", "SELECT id FROM s WHERE on = true", rows))
	assert.Equal(t, outcome{stdout: `{"id":1}` + "\n"}, weir(t, "query", "SELECT id FROM s WHERE CAST(on AS BOOLEAN)", rows))
}

func TestFieldsNamesTheColumnsOfAFileWithNoHeader(t *testing.T) {
	rows, table := writeFile(t, "s.dat", "7,4.5\n8,5\n"), "m="+writeFile(t, "m.dat", "7;hall\n")
	assert.Equal(t, outcome{stdout: `{"air t":4.5,"room":"hall"}` + "\n"},
		weir(t, "query", "SELECT `air t`, room FROM s JOIN m ON id = m.id", rows, "--fields", "id, air t", "--table", table, "--table-fields", "id,room"))
	for want, flags := range map[string][]string{
		"name the columns with --fields": nil,
		"a name of its own":              {"--fields", "a,a"},
		"cannot go with --header-line":   {"--fields", "a,b", "--header-line", "1"},
		"cannot go with the format json": {"--fields", "a,b", "--format", "json"},
	} {
		got := weir(t, append([]string{"query", "SELECT * FROM s", rows}, flags...)...)
		assert.Equal(t, exitFailed, got.code, want)
		assert.Contains(t, got.stderr, want)
	}
}

func TestAChainInAnotherEncodingIsRefused(t *testing.T) {
	latin1 := chainFile(t, "latin", node("unit", transform, "SELECT a FROM stream WHERE unit = '#C'"), "")
	got := weir(t, "check", writeFile(t, "chain.json", strings.Replace(readFile(t, latin1), "#", "\xb0", 1)))
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, "not UTF-8")
}

func TestASlipInAChainIsNamed(t *testing.T) {
	for source, want := range map[string]string{
		"":                                  "the file is empty",
		"// mine\n{}":                       "line 1, column 1: invalid character '/' looking for beginning of value; JSON has no comments",
		"```json\n{}\n```":                  "backticks",
		"{\"ruleChain\": {},\r\n}":          "remove the comma",
		"{“ruleChain”: {}}":                 "plain double quotes",
		"{\"sql\": \"SELECT *\n FROM s\"}":  "cannot hold a line break",
		"{\"ruleChain\": {\"id\": \"a\"}\n": "unexpected end of JSON input\n",
	} {
		got := weir(t, "check", writeFile(t, "chain.json", source))
		assert.Equal(t, 2, got.code, source)
		assert.Contains(t, got.stderr, want)
	}
}
