package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	inSeconds  = " WITH (TIMESTAMP = 'ts', TIMEUNIT = 's')"
	answered   = "SELECT c.id AS id, a.code AS code FROM cmd c LEFT JOIN ack a WITHIN 10 SECONDS ON c.id = a.id" + inSeconds
	everything = "SELECT v FROM a UNION ALL SELECT v FROM b UNION ALL SELECT v FROM c"
	withSite   = "SELECT s.id AS id, d.site AS site FROM stream s JOIN devices d ON s.id = d.device"
	commands   = "ts,id\n0,1\n100,2\n200,3\n"
	acks       = `{"ts":5,"id":1,"code":"ok"}` + "\n" + `{"ts":111,"id":2,"code":"slow"}` + "\n" + `{"ts":210,"id":3,"code":"ok"}` + "\n"
	devices    = "device,site\na,north\n"
)

const (
	firstAnswered    = `{"code":"ok","id":1}`
	secondUnanswered = `{"code":null,"id":2}`
)

// The third command moves both streams beyond the second one's reach.
var answers = []string{firstAnswered, secondUnanswered, `{"code":"ok","id":3}`}

// inputFlag returns --input for a stream whose file has the given name and content.
func inputFlag(t *testing.T, stream, name, content string) string {
	t.Helper()
	return "--input=" + stream + "=" + writeFile(t, name, content)
}

func TestAFilePerStream(t *testing.T) {
	got := weirWith(t, strings.NewReader(acks), "query", answered, "--input", "ack=-", inputFlag(t, "cmd", "a=b.csv", commands))
	assert.Equal(t, exitOK, got.code)
	assert.Empty(t, got.stderr)
	assert.Equal(t, answers, selected(t, got.stdout))
}

func TestOrderOfAMerge(t *testing.T) {
	inputs := []string{
		inputFlag(t, "c", "c.csv", "ts,v\n1,c1\n5,c5\n6,c6\n"),
		inputFlag(t, "b", "b.csv", "ts,v\n2,b2\n"),
		inputFlag(t, "a", "a.csv", "ts,v\n2,a2\n3,a3\n4,a4\n5,a5\n"),
	}
	for sql, want := range map[string]string{
		everything + inSeconds: "v c1 a2 b2 a3 a4 a5 c5 c6",
		everything:             "v a2 b2 c1 a3 c5 a4 c6 a5",
	} {
		for range 2 {
			slices.Reverse(inputs)
			got := weir(t, append([]string{"query", sql, "--output", "csv"}, inputs...)...)
			assert.Equal(t, outcome{exitOK, strings.ReplaceAll(want, " ", "\n") + "\n", ""}, got, sql)
		}
	}
}

func TestEmptyFilesLeaveAMerge(t *testing.T) {
	got := weir(t, "query", everything, "--output", "csv",
		inputFlag(t, "a", "a.csv", ""), inputFlag(t, "b", "b.csv", "v\n1\n2\n"), inputFlag(t, "c", "c.jsonl", ""))
	assert.Equal(t, outcome{exitOK, "v\n1\n2\n", ""}, got)
}

func TestMergedFilesKeepAJoinSmall(t *testing.T) {
	rows := "ts,id,code\n"
	for i := range 1000 {
		rows += fmt.Sprintf("%d,%d,ok\n", i, i)
	}
	got := weir(t, "query", answered, "--join-max-rows", "50", inputFlag(t, "cmd", "cmd.csv", rows), inputFlag(t, "ack", "ack.csv", rows))
	assert.Empty(t, got.stderr)
	assert.Equal(t, 1000, strings.Count(got.stdout, `"ok"`))
}

func TestRejectsOfAMergeNameTheirFile(t *testing.T) {
	cmd, ack := writeFile(t, "cmd.csv", commands+"ragged\n"), writeFile(t, "ack.jsonl", `{"id":1}`+"\n{,}\n"+acks)
	kept := writeFile(t, "rejects.jsonl", "")
	got := weir(t, "query", answered, "--input", "cmd="+cmd, "--input", "ack="+ack, "--rejects", kept)
	assert.Equal(t, exitRejected, got.code)
	assert.Equal(t, answers, selected(t, got.stdout))
	assert.Contains(t, got.stderr, "1 row rejected as no_timestamp, first on line 1 of "+ack)

	var places []string
	for line := range strings.Lines(readFile(t, kept)) {
		var row rejectedRow
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		places = append(places, fmt.Sprint(row.Reason, " ", row.File, ":", row.Line))
	}
	assert.Equal(t, []string{"no_timestamp " + ack + ":1", "malformed " + ack + ":2", "malformed " + cmd + ":5"}, places)
}

func TestEachFileIsAskedOnlyForItsOwnFields(t *testing.T) {
	ack := writeFile(t, "ack.csv", "ts,id,cdoe\n5,1,ok\n")
	got := weir(t, "query", answered, inputFlag(t, "cmd", "cmd.csv", commands), "--input", "ack="+ack)
	assert.Contains(t, got.stderr, ack+`: line 1: the header has no column "code"`)
	assert.Equal(t, 1, strings.Count(got.stderr, "\n"), got.stderr)
}

func TestTheClockStandsStillOverAMergedPipeAndABatch(t *testing.T) {
	for _, args := range [][]string{
		{"SELECT now() AS t FROM a UNION ALL SELECT now() AS t FROM b", "--input", "a=-", inputFlag(t, "b", "b.jsonl", "")},
		{"SELECT now() AS t FROM stream", "--batch"},
	} {
		synctest.Test(t, func(t *testing.T) {
			stdin, slow := io.Pipe()
			go func() {
				for range 3 {
					_, err := io.WriteString(slow, "{}\n")
					assert.NoError(t, err)
					<-time.After(time.Hour)
				}
				assert.NoError(t, slow.Close())
			}()
			atOnce := weirWith(t, strings.NewReader("{}"), "query", "SELECT now() AS t FROM stream")
			got := weirWith(t, stdin, append([]string{"query"}, args...)...)
			assert.Equal(t, outcome{exitOK, strings.Repeat(atOnce.stdout, 3), ""}, got)
		})
	}
}

func TestAFieldNamesTheStream(t *testing.T) {
	data := writeFile(t, "rows.csv", "kind,ts,id,code\ncmd,0,1,\nack,5,1,ok\nping,6,1,\ncmd,100,2,\n")
	got := weir(t, "query", answered, data, "--stream-field", "kind")
	assert.Equal(t, exitRejected, got.code)
	assert.Equal(t, []string{firstAnswered, secondUnanswered}, selected(t, got.stdout))
	assert.Contains(t, got.stderr, "1 row rejected as unknown_stream, first on line 4")
}

func TestEvictedRowsAreCountedAndNeverUnmatched(t *testing.T) {
	for _, flag := range []string{"--join-max-keys", "--join-max-rows"} {
		got := weir(t, "query", answered, flag, "1", inputFlag(t, "cmd", "cmd.csv", "ts,id\n0,1\n1,2\n"), inputFlag(t, "ack", "ack.jsonl", ""))
		assert.Equal(t, exitRejected, got.code, flag)
		assert.Equal(t, []string{secondUnanswered}, selected(t, got.stdout), flag)
		assert.Contains(t, got.stderr, "first among the rows that the query made", flag)
		assert.Contains(t, got.stderr, "evicted 1 row", flag)
		assert.Contains(t, got.stderr, "1 evicted on the left, 0 on the right", flag)
	}
}

func TestAJoinThatMatchesNothingIsNoted(t *testing.T) {
	got := weir(t, "query", answered, inputFlag(t, "cmd", "cmd.csv", commands), inputFlag(t, "ack", "ack.csv", "ts,id,code\n5000,1,ok\n"))
	assert.Equal(t, exitOK, got.code)
	assert.Contains(t, got.stderr, "matched no rows")
}

func TestTables(t *testing.T) {
	data := writeFile(t, "rows.txt", "id:v\na:1\nb:2\n")
	for name, content := range map[string]string{
		"devices.csv":  devices,
		"devices.json": `[{"device": "a", "site": "north"}]`,
		"devices.tsv":  "device\tsite\na\tnorth\n",
	} {
		got := weir(t, "query", withSite, data, "--delimiter", ":", "--table", "devices="+writeFile(t, name, content))
		assert.Equal(t, outcome{exitOK, `{"id":"a","site":"north"}` + "\n", ""}, got, name)
	}
	got := weir(t, "query", withSite, writeFile(t, "rows.csv", readings), "--table", "devices="+writeFile(t, "devices.csv", ""))
	assert.Equal(t, exitOK, got.code)
	assert.Contains(t, got.stderr, "the table has no rows")
}

func TestABadTableStopsTheQuery(t *testing.T) {
	data := writeFile(t, "rows.csv", readings)
	for content, want := range map[string]string{
		devices + "\nb\n": "line 4: the header on line 1 has 2 cells",
		"{\"device\":\"a\"}\n\n{\"device\":}\n{}\n": "line 3: ",
		`[{"device":"a"}`:        "line 1: the JSON array is not closed",
		"device;site\na;1,234\n": "line 2: ",
		"Device,site\na,north\n": `line 1: the query reads "device"`,
	} {
		table := writeFile(t, "devices", content)
		got := weir(t, "query", withSite, data, "--table", "devices="+table)
		assert.Equal(t, exitFailed, got.code, content)
		assert.Contains(t, got.stderr, table+": "+want)
		assert.NotContains(t, strings.ReplaceAll(got.stderr, "--table-", ""), "--", "the flags of the input do not apply to a table")
		assert.Empty(t, got.stdout, content)
	}
}

func TestRejectsOverwritesNoStreamOrTable(t *testing.T) {
	ack, table := writeFile(t, "ack.jsonl", acks), writeFile(t, "devices.csv", devices)
	for _, args := range [][]string{
		{answered, inputFlag(t, "cmd", "cmd.csv", commands), "--input", "ack=" + ack, "--rejects", ack},
		{withSite, "--table", "devices=" + table, "--rejects", table},
	} {
		got := weir(t, append([]string{"query"}, args...)...)
		assert.Equal(t, exitFailed, got.code)
		assert.Contains(t, got.stderr, "would overwrite")
	}
	assert.Equal(t, acks, readFile(t, ack))
	assert.Equal(t, devices, readFile(t, table))
}

func TestBatch(t *testing.T) {
	got := weir(t, "query", "--batch", "SELECT id, sum(v) AS s FROM stream GROUP BY id ORDER BY s", writeFile(t, "rows.csv", readings), "--output", "csv")
	assert.Equal(t, outcome{exitOK, "id,s\nb,2\na,5\n", ""}, got)
	assert.Equal(t, outcome{exitOK, `{"n":0}` + "\n", ""}, weir(t, "query", "--batch", "SELECT count(*) AS n FROM stream"))
}

func TestBadUsageOfStreamsAndTables(t *testing.T) {
	data := writeFile(t, "cmd.csv", commands)
	cmd, ack := "--input=cmd="+data, inputFlag(t, "ack", "ack.jsonl", acks)
	for want, args := range map[string][]string{
		"add --input cmd=FILE --input ack=FILE, or --stream-field": {answered, data},

		`"ack" has no input`:                   {answered, cmd},
		`no stream "akc"; did you mean "ack"?`: {answered, cmd, "--input", "akc=" + data},
		`"cmd" is given twice`:                 {answered, cmd, cmd},
		"give NAME=FILE, with":                 {answered, "--input", data},
		"every file needs its stream's name":   {answered, cmd, data},
		"but not both":                         {answered, cmd, ack, "--stream-field", "kind"},
		`no column "kind" to name each row's`:  {answered, data, "--stream-field", "kind"},
		"only one stream or table":             {withSite, "--table", "devices=-"},
		"missing.csv":                          {withSite, data, "--table", "devices=missing.csv"},
		`the query has no table "devices"`:     {perMinute, data, "--table", "devices=" + data},
		`for "--table" flag: give NAME=FILE`:   {withSite, data, "--table", "devices"},
		"which --no-flush would prevent":       {"SELECT count(*) FROM stream", "--batch", "--no-flush"},
		"--join-max-rows cannot be negative":   {answered, cmd, ack, "--join-max-rows", "-1"},
	} {
		got := weir(t, append([]string{"query"}, args...)...)
		assert.Equal(t, exitFailed, got.code, want)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout, want)
	}
}

func TestExplainJoinsAndBatches(t *testing.T) {
	for _, test := range []struct {
		node string
		args []string
	}{
		{"x/streamJoin", []string{answered}},
		{"x/streamTransform", []string{withSite, "--table", "devices"}},
		{"x/streamAggregator", []string{withSite + " GROUP BY s.id, d.site, TumblingWindow('1m')", "--table", "devices=unread.csv"}},
		{`x/streamTransform with "mode": "batch"`, []string{"SELECT count(*) FROM stream", "--batch"}},
	} {
		got := weir(t, append([]string{"explain"}, test.args...)...)
		assert.Empty(t, got.stderr)
		assert.Contains(t, got.stdout, "\nNode: "+test.node+"\n")
	}
}

func TestAFileThatEndsEarlyOrHasAGapHoldsNoRows(t *testing.T) {
	rows := "ts,id\n"
	for i := range 1000 {
		rows += fmt.Sprintf("%d,%d\n", i, i)
	}
	for _, ack := range []string{"0,0,ok\n", "0,0,ok\n999,-1,ok\n"} {
		got := weir(t, "query", answered, "--join-max-rows", "50", inputFlag(t, "cmd", "cmd.csv", rows), inputFlag(t, "ack", "ack.csv", "ts,id,code\n"+ack))
		assert.Empty(t, got.stderr)
		assert.Equal(t, 999, strings.Count(got.stdout, "null"))
	}
}

func TestARowFromTheFarFutureCostsAMergeOnlyItself(t *testing.T) {
	got := weir(t, "query", answered, inputFlag(t, "cmd", "cmd.csv", commands), inputFlag(t, "ack", "ack.jsonl", `{"ts":9000000000}`+"\n"+acks))
	assert.Equal(t, answers, selected(t, got.stdout))
	assert.Contains(t, got.stderr, "1 row rejected as future")
	assert.NotContains(t, got.stderr, "late")
}

func TestAFileThatHasEndedClosesNoWindowOfAUnion(t *testing.T) {
	got := weir(t, "query", "SELECT sum(v) AS s FROM (SELECT v FROM a UNION ALL SELECT v FROM b) u GROUP BY TumblingWindow('10s')"+inSeconds,
		inputFlag(t, "a", "a.csv", "ts,v\n0,1\n"), inputFlag(t, "b", "b.csv", "ts,v\n50,2\n1,4\n"))
	assert.Equal(t, outcome{exitOK, "{\"s\":5}\n{\"s\":2}\n", ""}, got)
}
