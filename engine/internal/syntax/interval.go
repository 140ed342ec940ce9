package syntax

import (
	"regexp"
	"slices"
	"strings"
)

// intervalField is a part of INTERVAL '1 02:03:04.5' DAY TO SECOND.
type intervalField struct {
	word, unit string
	// later matches the field, with its separator, where it is not the first.
	later string
}

var intervalFields = []intervalField{
	{"DAY", "d", ""},
	{"HOUR", "h", ` ([01]?\d|2[0-3])`},
	{"MINUTE", "m", `:([0-5]?\d)`},
	{"SECOND", "s", `:([0-5]?\d(?:\.\d+)?)`},
}

// intervalUnits reads the unit after a duration's count, which may be a range such as HOUR TO MINUTE. It returns both as text for ParseDuration.
func (p *parser) intervalUnits(count string, start int) string {
	unit := p.next()
	p.skipPrecision()
	if !p.token.is("TO") || !isUnit(p.peek()) {
		return count + " " + unit.text
	}
	p.next()
	first, last := fieldIndex(unit), fieldIndex(p.next())
	if first < 0 || last <= first {
		RefuseWithHint(p.since(unit.Start), "for months and years, use timestampadd", "a range of units goes from a larger to a smaller of DAY, HOUR, MINUTE and SECOND")
	}
	p.skipPrecision()
	fields, pattern := intervalFields[first:last+1], `^\+?(-?\d+)`
	for _, field := range fields[1:] {
		pattern += field.later
	}
	parts := regexp.MustCompile(pattern + "$").FindStringSubmatch(strings.TrimSpace(count))
	if parts == nil {
		RefuseWithHint(p.since(start), "write one such as INTERVAL '1 02:30:00' DAY TO SECOND", "%.40q does not fit %s TO %s", count, fields[0].word, intervalFields[last].word)
	}
	var text strings.Builder
	for i, field := range fields {
		text.WriteString(parts[i+1] + field.unit)
	}
	return text.String()
}

// fieldIndex returns the index in intervalFields of a unit, or -1.
func fieldIndex(unit token) int {
	return slices.IndexFunc(intervalFields, func(field intervalField) bool { return unit.is(field.word) })
}

// skipPrecision passes over the (3) of DAY(3), which only says how many digits there may be.
func (p *parser) skipPrecision() {
	if p.token.is("(") && p.peek().kind == tokenNumber {
		p.next()
		p.next()
		p.expect(")")
	}
}
