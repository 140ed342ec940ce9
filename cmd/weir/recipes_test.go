//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExamplesOfChangesAndPatterns(t *testing.T) {
	for name, want := range map[string][]string{
		"changes": {
			`{"ts":"00:00","device":"press","was":null,"state":"start"}`,
			`{"ts":"00:00","device":"lathe","was":null,"state":"stop"}`,
			`{"ts":"00:10","device":"press","was":"start","state":"run"}`,
			`{"ts":"00:20","device":"lathe","was":"stop","state":"start"}`,
			`{"ts":"00:30","device":"lathe","was":"start","state":"run"}`,
			`{"ts":"00:50","device":"lathe","was":"run","state":"stop"}`,
			`{"ts":"01:00","device":"press","was":"run","state":"stop"}`,
		},
		"alarm": {
			`{"ts":"00:10","device":"press","celsius":81,"alarm":true}`,
			`{"ts":"01:00","device":"press","celsius":74,"alarm":false}`,
		},
		"three-in-a-row": {`{"device":"press","since":"00:30","peak":85}`},
		"runs": {
			`{"device":"lathe","started":"00:20","seconds":30,"mean":45}`,
			`{"device":"press","started":"00:00","seconds":60,"mean":82}`,
		},
	} {
		got := weir(t, "run", examples+name+"/chain.json", "--input", examples+"machines.csv")
		assert.Equal(t, exitOK, got.code, name)
		assert.Empty(t, got.stderr, name)
		assert.Equal(t, want, strings.Fields(strings.NewReplacer("2025-03-01T08:", "", `Z"`, `"`).Replace(got.stdout)), name)
	}
}
