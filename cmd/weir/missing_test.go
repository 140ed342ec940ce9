package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMissingFieldAndAWrongTypeAreNamed(t *testing.T) {
	rows := writeFile(t, "s.jsonl", `{"celsius":"n/a","humidity":1}`+"\n"+`{"celsius":20}`+"\n")
	got := weir(t, "query", "SELECT celsius * 1.8 AS f, humidty FROM s WHERE f > 0", rows)
	assert.Equal(t, 0, got.code)
	assert.Contains(t, got.stderr, `no row of s has had the field "humidty", so it is NULL; did you mean "humidity"?`)
	assert.Contains(t, got.stderr, `celsius * 1.8 could not use a value once, such as "n/a"`)
	assert.NotContains(t, got.stderr, `"f"`)
}

func TestAFieldThatAHeaderLacksIsNamedOnce(t *testing.T) {
	got := weir(t, "query", "SELECT humidty, m.stie FROM s JOIN m ON id = m.id", writeFile(t, "s.csv", "id,humidity\n1,2\n"),
		"--table", "m="+writeFile(t, "m.csv", "id,site\n1,a\n"))
	assert.Equal(t, 1, strings.Count(got.stderr, "humidty"), got.stderr)
	assert.Equal(t, 1, strings.Count(got.stderr, "stie"), got.stderr)
}

func TestAHeaderNeedNotHaveAnAliasOrAnotherSourcesField(t *testing.T) {
	got := weir(t, "query", "SELECT Temp * 2 AS temp, site, disk.free FROM s JOIN m ON id = m.id WHERE temp > 1",
		writeFile(t, "s.csv", "id;Temp;disk.free\n1;1,5;7\n"), "--table", "m="+writeFile(t, "m.csv", "id,site\n1,a\n"))
	assert.Equal(t, outcome{stdout: `{"temp":3,"site":"a","disk.free":7}` + "\n"}, got)
}

// endOfPipe calls itself when it is read, which is once the rows before it have been taken.
type endOfPipe func()

func (e endOfPipe) Read([]byte) (int, error) {
	e()
	return 0, io.EOF
}

func TestAMissingFieldIsNamedWhileAPipeRuns(t *testing.T) {
	var stderr strings.Builder
	var beforeEnd string
	pipe := io.MultiReader(strings.NewReader(strings.Repeat(`{"humidity":1}`+"\n", rowsBeforeMissing)), endOfPipe(func() { beforeEnd = stderr.String() }))
	execute(t.Context(), []string{"query", "SELECT humidty FROM s"}, pipe, io.Discard, &stderr)
	assert.Contains(t, beforeEnd, `did you mean "humidity"?`)
	assert.Equal(t, beforeEnd, stderr.String())
}
