package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/plan"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// MissingField is a field that the query reads, and that no row has had, not even as NULL.
type MissingField struct {
	// Stream names the stream or table. For a bare name in a join, which none of them has had, it is the first.
	Stream string
	// Field is the path, with dots between its names.
	Field string
	// Nearest is the most similar path in a sample of the rows, or "" if none is like it.
	Nearest string
	// Rows counts the rows that lacked it.
	Rows int64
}

// String describes the field for people. The text may change.
func (m MissingField) String() string {
	text := fmt.Sprintf("no row of %s has had the field %q, so it is NULL", m.Stream, m.Field)
	if hint := syntax.LookalikeHint(m.Field); hint != "" {
		text += "; " + hint
	}
	if m.Nearest != "" {
		text += fmt.Sprintf("; did you mean %q?", m.Nearest)
	}
	return text
}

// InvalidValue is an expression that has met values of the wrong type, or divided by zero.
type InvalidValue struct {
	// Expression is its text in the query, shortened if it is long.
	Expression string
	Count      int64
	// Example describes the first such value, or both operands where either may be at fault.
	Example string
}

// String describes the expression for people. The text may change.
func (v InvalidValue) String() string {
	times := fmt.Sprintf("%d times", v.Count)
	if v.Count == 1 {
		times = "once"
	}
	return fmt.Sprintf("%s could not use a value %s, such as %s", v.Expression, times, v.Example)
}

// takeCensus looks in the row just decoded for the fields that no earlier row has had.
func (in *input) takeCensus(row *Row, tally *census.Tally, arena *value.Arena) {
	if !in.pending.Check(tally, in.row.Values) {
		return
	}
	switch names := tally.Names(in.Source); {
	case row.Map != nil:
		names.AddMap(row.Map)
	case row.Record != nil:
		names.AddObject("", value.Object(value.View(row.Record.appendJSON(arena))), arena)
	default:
		names.AddObject("", value.Object(strings.TrimSpace(value.View(row.JSON))), arena)
	}
}

const mostMissingFields = 64

func (p *Pipeline) missingFields() (missing []MissingField) {
	for i, field := range p.plan.Fields {
		rows := p.rowsWithout(field)
		if rows == 0 {
			continue
		}
		stream := p.plan.Census.Sources[field.Places[0].Source]
		if !slices.ContainsFunc(missing, func(m MissingField) bool { return m.Stream == stream && m.Field == field.Name }) {
			missing = append(missing, MissingField{Stream: stream, Field: field.Name, Nearest: p.nearest(i), Rows: rows})
		}
		if len(missing) == mostMissingFields {
			break
		}
	}
	return missing
}

// rowsWithout counts the rows that lacked a field. It is 0 once any has had it.
func (p *Pipeline) rowsWithout(field plan.Field) (rows int64) {
	for _, place := range field.Places {
		found, misses := p.tallyOf(place.Source).Found(place)
		if found {
			return 0
		}
		rows = cmp.Or(rows, misses)
	}
	return rows
}

// suggestion is the nearest name to a field, among so many that had been sampled.
type suggestion struct {
	name    string
	sampled int
}

// nearest searches again only if the samples have changed in size, since Stats may be called for every message.
func (p *Pipeline) nearest(index int) string {
	field, sampled := p.plan.Fields[index], 0
	samples := make([]*census.Names, 0, 2)
	for _, place := range field.Places {
		names := p.tallyOf(place.Source).Names(place.Source)
		samples, sampled = append(samples, names), sampled+names.Len()
	}
	if p.suggestions[index].sampled != sampled {
		if p.suggestions == nil {
			p.suggestions = map[int]suggestion{}
		}
		p.suggestions[index] = suggestion{census.Nearest(field.Name, samples...), sampled}
	}
	return p.suggestions[index].name
}

// tallyOf returns the pipeline's own tally, unless the source is a table that counts its rows as they are replaced.
func (p *Pipeline) tallyOf(source int) *census.Tally {
	for _, index := range p.plan.Indexes {
		if index.Source == source {
			return index.Tally()
		}
	}
	return &p.ctx.Env.Census
}

func (p *Pipeline) invalidValues() (invalid []InvalidValue) {
	const longest = 120
	for _, fault := range p.ctx.Env.Faults() {
		text := p.plan.Text[fault.Start:fault.End]
		shown := fmt.Sprintf("%.*s", longest, text)
		if len(shown) < len(text) {
			shown += "…"
		}
		shown = strings.Join(strings.Fields(shown), " ")
		if i := slices.IndexFunc(invalid, func(v InvalidValue) bool { return v.Expression == shown }); i >= 0 {
			invalid[i].Count += fault.Count
		} else {
			invalid = append(invalid, InvalidValue{shown, fault.Count, fault.Example})
		}
	}
	return invalid
}
