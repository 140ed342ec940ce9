// Package recipes reads the cookbook's recipes as trials.
package recipes

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/weirsql/weir/docs"
	"github.com/weirsql/weir/host/internal/trial"
)

// Recipe is a query with the steps of its transcript. It is a valid request for a trial, which then gives that transcript's results.
type Recipe struct {
	Title string       `json:"title"`
	SQL   string       `json:"sql"`
	Start time.Time    `json:"start"`
	Steps []trial.Step `json:"steps"`
	// Flush is false, since a transcript says for itself when it flushes.
	Flush bool `json:"flush"`
}

// start is what the clock of every transcript reads at first.
var start = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

var queryAndTranscript = regexp.MustCompile("(?s)```sql\n(.*?)\n```\\s+```transcript\n(.*?)```")

// All returns them in the cookbook's order.
func All() (recipes []Recipe) {
	for section := range strings.SplitSeq(docs.Cookbook, "\n## ") {
		title, _, _ := strings.Cut(section, "\n")
		for _, found := range queryAndTranscript.FindAllStringSubmatch(section, -1) {
			recipes = append(recipes, Recipe{Title: title, SQL: found[1], Start: start, Steps: stepsOf(found[2])})
		}
	}
	return recipes
}

func stepsOf(transcript string) (steps []trial.Step) {
	for line := range strings.Lines(transcript) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch verb {
		case "in":
			stream, row, _ := strings.Cut(rest, "{")
			steps = append(steps, trial.Step{Stream: strings.TrimSpace(stream), Row: json.RawMessage("{" + row)})
		case "wait":
			steps = append(steps, trial.Step{Wait: strings.TrimSpace(rest)})
		case "flush":
			steps = append(steps, trial.Step{Flush: true})
		}
	}
	return steps
}
