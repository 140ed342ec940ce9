package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/plan"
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
	if row.Map != nil {
		tally.Names(in.Source).AddMap(row.Map)
	} else {
		tally.Names(in.Source).AddObject("", value.Object(strings.TrimSpace(value.View(row.JSON))), arena)
	}
}

func (p *Pipeline) missingFields() (missing []MissingField) {
	for _, field := range p.plan.Fields {
		m, isMissing := p.missing(field)
		isSame := func(other MissingField) bool { return other.Stream == m.Stream && other.Field == m.Field }
		if isMissing && !slices.ContainsFunc(missing, isSame) {
			missing = append(missing, m)
		}
		if len(missing) == mostMissingFields {
			break
		}
	}
	return missing
}

const mostMissingFields = 64

func (p *Pipeline) missing(field plan.Field) (m MissingField, isMissing bool) {
	var samples []*census.Names
	for _, place := range field.Places {
		tally := p.tallyOf(place.Source)
		found, misses := tally.Found(place)
		if found {
			return m, false
		}
		m.Rows, samples = cmp.Or(m.Rows, misses), append(samples, tally.Names(place.Source))
	}
	if m.Rows == 0 {
		return m, false
	}
	m.Stream, m.Field = p.plan.Census.Sources[field.Places[0].Source], field.Name
	m.Nearest = census.Nearest(field.Name, samples...)
	return m, true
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
