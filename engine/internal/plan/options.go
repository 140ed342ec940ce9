package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/syntax"
)

const defaultMaxFuture = 10 * time.Minute

// options holds the WITH options that are not part of flow.Timing.
type options struct {
	lateness, ttl time.Duration
	// settings spells out each option that differs from its default.
	settings []string
}

func (o *options) forgetting() string {
	if o.ttl == 0 {
		return "kept for ever (STATETTL bounds that)"
	}
	return "forgotten after " + syntax.FormatDuration(o.ttl) + " idle"
}

func (p *planner) idleness() flow.Idleness {
	return flow.Idleness{TTL: p.options.ttl, Disorder: p.Timing.Disorder}
}

var timeUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
	"s": time.Second, "ss": time.Second, "mi": time.Minute, "hh": time.Hour, "dd": 24 * time.Hour,
}

var unsupportedOptions = []string{"EMITEVERY", "FILL", "TIMEFORMAT", "TIMEZONE", "WATERMARK"}

func (p *planner) readOptions() {
	p.Timing.MaxFuture = defaultMaxFuture
	durations := map[string]*time.Duration{
		"TIMEUNIT": &p.Timing.Unit, "MAXOUTOFORDERNESS": &p.Timing.Disorder, "IDLETIMEOUT": &p.Timing.Idle,
		"MAXFUTURE": &p.Timing.MaxFuture, "ALLOWEDLATENESS": &p.options.lateness, "STATETTL": &p.options.ttl,
	}
	seen := map[string]bool{}
	var changed []syntax.Option
	for _, option := range p.query.Options {
		switch target := durations[option.Name]; {
		case seen[option.Name]:
			syntax.Refuse(option.Span, "%s is set twice", option.Name)
		case option.Name == "TIMESTAMP":
			p.bindTimestamp(option)
		case slices.Contains(unsupportedOptions, option.Name):
			syntax.RefuseUnsupported(option.Span, "the option "+option.Name, "")
		case target == nil:
			known := append(slices.Sorted(maps.Keys(durations)), "TIMESTAMP")
			syntax.RefuseWithHint(option.Span, orList(option.Name, known), "there is no option %s", option.Name)
		default:
			if d := optionDuration(option); d != *target {
				*target, changed = d, append(changed, option)
				p.options.settings = append(p.options.settings, option.Name+"="+syntax.FormatDuration(d))
			}
		}
		seen[option.Name] = true
	}
	for _, option := range changed {
		p.checkEffect(option)
	}
}

// orList suggests the nearest of known, or else lists them.
func orList(word string, known []string) string {
	if hint := syntax.DidYouMean(word, known); hint != "" {
		return hint
	}
	return "use one of " + strings.Join(known, ", ")
}

func optionDuration(option syntax.Option) time.Duration {
	text := strings.ToLower(option.Value)
	switch {
	case option.Name == "TIMEUNIT":
		if timeUnits[text] == 0 {
			syntax.RefuseWithHint(option.ValueAt, "use ns, us, ms, s, mi, hh or dd", "%.40q is not a TIMEUNIT", option.Value)
		}
		return timeUnits[text]
	case text == "off" && option.Name == "MAXFUTURE":
		return -1
	case text == "off":
		return 0
	default:
		return syntax.ParseDuration(option.Value, option.ValueAt)
	}
}

func (p *planner) bindTimestamp(option syntax.Option) {
	path := syntax.ParsePath(option.Value)
	if path == nil && option.Value != "" && !strings.ContainsAny(option.Value, ".[]()*+/`") {
		path = &syntax.Path{Steps: []syntax.Step{{Name: option.Value}}} // such as @timestamp, which StreamSQL takes as it is
	}
	if path == nil || len(fixedSteps(path)) < len(path.Steps) {
		syntax.RefuseWithHint(option.ValueAt, "write a path such as 'ts' or 'meta.time', with an unusual name in backticks", "TIMESTAMP must name a field")
	}
	p.dropQualifier(path)
	p.Timing.Timestamp, p.Timing.Field = p.input.Bind(path), syntax.Format(path)
	p.options.settings = append(p.options.settings, "TIMESTAMP="+p.Timing.Field)
}

// checkEffect refuses an option that this query would ignore.
func (p *planner) checkEffect(option syntax.Option) {
	refuse := func(why, hint string) {
		syntax.RefuseWithHint(option.Span, hint, "%s would have no effect: %s", option.Name, why)
	}
	byTime := p.Windowed && (p.query.Window == nil || p.query.Window.Kind <= syntax.Session)
	switch name := option.Name; {
	case name == "STATETTL":
		if !p.Windowed && !p.query.Distinct {
			refuse("this query keeps no keys", "remove it")
		}
	case name == "IDLETIMEOUT" && (byTime || p.options.ttl > 0):
		// Arrival time moves on in silence too, which is all that the option asks.
	case p.Timing.Timestamp == nil:
		refuse("without TIMESTAMP, rows take the time at which they arrive", "name the field that holds the time, as in TIMESTAMP='ts', or remove it")
	case name == "ALLOWEDLATENESS" && !byTime:
		refuse("only a tumbling, sliding or session window can take rows after it has fired", "remove it")
	case name != "TIMEUNIT" && name != "MAXFUTURE" && !p.Windowed && p.options.ttl == 0:
		refuse("this query has no window", "remove it")
	}
}
