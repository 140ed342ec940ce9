package chaintest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// maxShown is the most lines that a report has for its differences.
const maxShown = 200

// Report is what came of playing a transcript.
type Report struct {
	transcript *Transcript
	// shown has the lines for the first differences, and differing counts the steps that have any.
	shown     []string
	isCut     bool
	differing int
	log       []string
}

// Passed reports whether the chains did just what the transcript says.
func (r *Report) Passed() bool { return r.differing == 0 }

// String gives each step that differs, with - before what was expected and did not come, and + before what came instead.
func (r *Report) String() string {
	if r.Passed() {
		return r.transcript.Path + ": ok\n"
	}
	lines := slices.Clone(r.shown)
	if r.isCut {
		lines = append(lines, fmt.Sprintf("    (only the first %d lines are shown)", maxShown))
	}
	for _, logged := range r.log {
		lines = append(lines, "log: "+logged)
	}
	lines = append(lines, fmt.Sprintf("%s: FAILED at %d of %d steps (- is expected and did not come, + came and is not expected)",
		r.transcript.Path, r.differing, len(r.transcript.steps)))
	var text strings.Builder
	for _, l := range lines {
		text.WriteString(strings.Map(printable, l) + "\n")
	}
	return text.String()
}

// printable keeps what a row or an error holds from breaking a line or steering a terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

func (r *Report) add(d difference, chains *chainSet) {
	if len(d.missing)+len(d.unexpected) == 0 {
		return
	}
	r.differing++
	r.show(func() string { return fmt.Sprintf("%s:%d: %s", r.transcript.Path, d.step.number, d.step.text) })
	for _, want := range d.missing {
		r.show(func() string {
			if d.isOutOfOrder(want) {
				return fmt.Sprintf("  - %s  # line %d; it came in another order", want.text, want.number)
			}
			return fmt.Sprintf("  - %s  # line %d", want.text, want.number)
		})
	}
	for _, e := range d.unexpected {
		r.show(func() string { return "  + " + describe(e, chains.shortName(e.at), d.missing) })
	}
}

func (r *Report) show(line func() string) {
	r.isCut = len(r.shown) == maxShown
	if !r.isCut {
		r.shown = append(r.shown, line())
	}
}

// describe returns the line that would expect an event. It has the settings and columns that the missing lines ask about.
func describe(e event, node string, missing []*line) string {
	words := []string{fmt.Sprintf("%-6s", e.verb)}
	if quoted := quote(node); quoted != node {
		words = append(words, keyNode+"="+quoted)
	} else if node != "" {
		words = append(words, node)
	}
	if e.verb == verbReject {
		return strings.Join(append(words, quote(e.reason), " # "+e.cause), " ")
	}
	row, asked := withoutWindowColumns(spell(e.row)), map[string]string{}
	for _, want := range missing {
		if want.settings[keyType] != "" {
			asked[keyType] = e.kind
		}
		for key := range want.metadata {
			asked[metaPrefix+key] = e.metadata[key]
		}
		if slices.ContainsFunc(windowColumns, func(column string) bool { return strings.Contains(want.text, `"`+column+`"`) }) {
			row = spell(e.row)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(asked)) {
		words = append(words, key+"="+quote(asked[key]))
	}
	return strings.Join(append(words, row), " ")
}

// quote returns a value as it is written after a key.
func quote(value string) string {
	if !strings.ContainsFunc(value, unicode.IsSpace) && !strings.ContainsAny(value, `"{[#=`) {
		return value
	}
	quoted, _ := json.Marshal(value) // no string fails
	return string(quoted)
}
