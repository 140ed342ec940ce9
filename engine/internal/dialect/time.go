package dialect

import (
	"regexp"
	"strings"

	"github.com/weirsql/weir/engine/internal/syntax"
)

// setTime turns what a rule says of time into our options. Those that the query sets itself stay.
func (r *rule) setTime() {
	r.imply("TIMEZONE", "Local", r.Span)
	if !r.isEventTime {
		return
	}
	r.imply("TIMEUNIT", "ms", r.Span)
	r.imply("MAXFUTURE", "off", r.Span)
	r.imply("MAXOUTOFORDERNESS", syntax.FormatDuration(r.lateTolerance), r.Span)
	if r.hasOption("TIMESTAMP") {
		return
	}
	for _, source := range r.sources() {
		d := source.Declaration
		if d != nil && d.IsTable {
			continue
		}
		field := d.Option("TIMESTAMP")
		if field.Value == "" {
			syntax.RefuseWithHint(source.Span, `name the field that holds its time: CREATE STREAM … WITH (TIMESTAMP="ts")`,
				"the rule is on event time, and the stream %s has no TIMESTAMP", source.Name)
		}
		if source.Typing.Fields != nil && syntax.FieldNamed(source.Typing.Fields, field.Value) == nil {
			syntax.Refuse(field.ValueAt, "unknown field %s: it is not declared", field.Value)
		}
		source.Options = []syntax.Option{implied("TIMESTAMP", syntax.FormatName(field.Value), field.ValueAt)}
		if format := d.Option("TIMESTAMP_FORMAT"); format.Value != "" && !r.hasOption("TIMEFORMAT") {
			source.Options = append(source.Options, implied("TIMEFORMAT", timeLayout(format.Value), format.ValueAt))
		}
	}
	if len(r.From.Options) > 0 { // the first stream's time is the query's
		r.Options = append(r.Options, r.From.Options[0])
	}
}

func (r *rule) imply(name, text string, at syntax.Span) {
	if !r.hasOption(name) {
		r.Options = append(r.Options, implied(name, text, at))
	}
}

func implied(name, text string, at syntax.Span) syntax.Option {
	return syntax.Option{Span: at, Name: name, Value: text, ValueAt: at, IsImplied: true}
}

var escapedLetter = regexp.MustCompile(`\\(.)`)

// timeLayout returns the TIMEFORMAT for one of eKuiper's layouts, in which a backslash makes a letter literal, and N is a digit of the fraction.
func timeLayout(format string) string {
	for strings.Contains(format, "SN") {
		format = strings.ReplaceAll(format, "SN", "SS")
	}
	return escapedLetter.ReplaceAllString(format, "'$1'")
}
