package describe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// planNames has eKuiper's name for each step of a plan, by the word with which Weir's starts.
var planNames = map[string]string{
	"read": "DataSource", "time": "Watermark", "analyze": "AnalyticFuncs", "where": "Filter", "fetch": "Lookup",
	"group": "Aggregate", "select": "Project", "unnest": "ProjectSet", "sort": "Order",
}

// Plan returns the text of [engine.Query.Explain] in eKuiper's form: a line of JSON for each step, from the last back to the sources.
// The lines about types and state come after them.
func Plan(explained string) string {
	type step struct {
		Op   string `json:"op"`
		Info string `json:"info"`
	}
	var steps, remarks []step
	for line := range strings.Lines(explained) {
		verb, detail, _ := strings.Cut(strings.TrimSpace(line), " ")
		if verb == "" {
			continue
		}
		next := step{cmp.Or(planNames[verb], strings.ToUpper(verb[:1])+verb[1:]), strings.TrimSpace(detail)}
		if verb == "types" || verb == "state" {
			remarks = append(remarks, next)
		} else {
			steps = append(steps, next)
		}
	}
	slices.Reverse(steps)
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for i, s := range append(steps, remarks...) {
		s.Op = fmt.Sprintf("%sPlan_%d", s.Op, i)
		_ = encoder.Encode(s) // it holds only text
	}
	return strings.TrimSuffix(text.String(), "\n")
}
