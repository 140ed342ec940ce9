package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFinalPrintsTheTableAsItEnds(t *testing.T) {
	const totals = "SELECT id, sum(v) AS total FROM stream GROUP BY id ORDER BY total EMIT CHANGES"
	data := writeFile(t, "rows.csv", readings)
	for name, test := range map[string]struct {
		args []string
		want string
	}{
		"the changes": {[]string{totals}, "id,total,_op\na,1,upsert\nb,2,upsert\na,5,upsert\n"},
		"the table":   {[]string{totals, "--final"}, "id,total\nb,2\na,5\n"},
		"only added":  {[]string{"SELECT v FROM stream WHERE v > 1 EMIT CHANGES", "--final"}, "v\n2\n4\n"},
		"early results": {
			[]string{"SELECT sum(v) AS total, window_end() AS e FROM stream GROUP BY TumblingWindow('1h') WITH (TIMESTAMP='ts', EMITEVERY='10s') EMIT CHANGES", "--final"},
			"total,e\n7,1740819600000000000\n",
		},
		"no live table": {[]string{perMinute, "--final"}, "id,total\na,1\nb,2\na,4\n"},
	} {
		got := weir(t, append([]string{"query", test.args[0], data, "--output", "csv"}, test.args[1:]...)...)
		assert.Equal(t, outcome{exitOK, test.want, ""}, got, name)
	}
}

func TestFinalPrintsTheRowsOfEarlierRunsToo(t *testing.T) {
	args := []string{"query", "SELECT id, count(*) AS n FROM stream GROUP BY id EMIT CHANGES", "--final", "--state", t.TempDir()}
	weir(t, append(args, writeFile(t, "first.csv", readings))...)
	got := weir(t, append(args, writeFile(t, "second.csv", "id,v\nb,1\n"))...)
	assert.Equal(t, `{"id":"a","n":2}`+"\n"+`{"id":"b","n":2}`+"\n", got.stdout)
}
