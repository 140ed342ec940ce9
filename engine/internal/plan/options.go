package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// The options of WITH.
const (
	optionTimestamp = "TIMESTAMP"
	optionUnit      = "TIMEUNIT"
	optionDisorder  = "MAXOUTOFORDERNESS"
	optionLateness  = "ALLOWEDLATENESS"
	optionIdle      = "IDLETIMEOUT"
	optionMaxFuture = "MAXFUTURE"
	optionTTL       = "STATETTL"
	optionZone      = "TIMEZONE"
	optionFormat    = "TIMEFORMAT"
	optionWatermark = "WATERMARK"
	optionFill      = "FILL"
	optionEvery     = "EMITEVERY"
	optionChangelog = "CHANGELOG"
)

const defaultMaxFuture = 10 * time.Minute

var knownOptions = []string{
	optionTimestamp, optionUnit, optionFormat, optionZone, optionDisorder, optionLateness, optionIdle, optionMaxFuture, optionWatermark, optionTTL, optionFill, optionEvery,
	optionChangelog,
}

// switches holds the two values of each option that has no others, the default first.
var switches = map[string][]string{optionWatermark: {"global", "per_key"}, optionFill: {"off", "empty"}}

var timeUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
	"s": time.Second, "ss": time.Second, "mi": time.Minute, "hh": time.Hour, "dd": 24 * time.Hour,
}

// setting is one option as written. It records whether anything heeds it, so that none is ignored in silence.
type setting struct {
	syntax.Option
	duration time.Duration
	path     *syntax.Path   // of TIMESTAMP
	key      []*syntax.Path // of CHANGELOG
	zone     value.Zone
	layout   *value.Layout
	on       bool // of a switch
	heeded   bool
	// onEventTime is set once it applies to a stream that has a TIMESTAMP.
	onEventTime bool
	// isImplied is set for a TIMESTAMP that comes from the column of a window.
	isImplied bool
}

// options are the settings in force for one SELECT, by name.
type options map[string]*setting

// heed marks an option as having an effect, and returns its duration, which is 0 if it is not set.
func (o options) heed(name string) time.Duration {
	s := o[name]
	if s == nil {
		return 0
	}
	s.heeded = true
	return s.duration
}

// inherit returns the outer options, with those that a SELECT sets in their place.
func (p *planner) inherit(outer options, own []syntax.Option) options {
	merged, seen := options{}, map[string]bool{}
	maps.Copy(merged, outer)
	for i := range own {
		if own[i].IsImplied && p.Batch && own[i].Name != optionZone {
			continue
		}
		s, hidden := p.setting(&own[i]), outer[own[i].Name]
		if seen[s.Name] {
			syntax.Refuse(s.Span, "%s is set twice", s.Name)
		}
		seen[s.Name], merged[s.Name] = true, s
		switch {
		case hidden == nil:
		case s.Name != optionTimestamp || syntax.Format(s.path) == syntax.Format(hidden.path):
			hidden.heeded = true // it is a default, and gave way as defaults do
		case !seen[optionUnit]:
			delete(merged, optionUnit) // that of another field
		}
	}
	return merged
}

func (p *planner) setting(option *syntax.Option) *setting {
	if s := p.settings[option]; s != nil {
		return s
	}
	s := &setting{Option: *option}
	switch text := strings.ToLower(s.Value); {
	case !slices.Contains(knownOptions, s.Name):
		syntax.RefuseWithHint(s.Span, orList(s.Name, knownOptions), "there is no option %s", s.Name)
	case s.Name == optionZone && s.IsImplied:
		s.zone = value.MachineZone()
	case s.Name == optionZone:
		s.zone = parseZone(s.Value, s.ValueAt)
	case s.Name == optionFormat:
		var err error
		s.layout, err = value.ParseLayout(s.Value)
		if err != nil {
			syntax.RefuseWithHint(s.ValueAt, "write a layout such as 'dd/MM/yyyy HH:mm:ss'", "this TIMEFORMAT cannot give a time: %v", err)
		}
	case p.Batch:
		syntax.RefuseWithHint(s.Span, "remove it", "%s would have no effect: a batch has no time, and keeps no state", s.Name)
	case s.Name == optionTimestamp:
		s.path = FieldPath(s.Value)
		if s.path == nil {
			syntax.RefuseWithHint(s.ValueAt, "write a path such as 'ts' or 'meta.time', with an unusual name in backticks", "TIMESTAMP must name a field")
		}
	case s.Name == optionChangelog:
		s.key = parseKey(s.Value, s.ValueAt)
	case s.Name == optionUnit:
		s.duration = timeUnits[text]
		if s.duration == 0 {
			syntax.RefuseWithHint(s.ValueAt, "use ns, us, ms, s, mi, hh or dd", "%.40q is not a TIMEUNIT", s.Value)
		}
	case switches[s.Name] != nil:
		s.on = text == switches[s.Name][1]
		if !slices.Contains(switches[s.Name], text) {
			syntax.RefuseWithHint(s.ValueAt, "use '"+strings.Join(switches[s.Name], "' or '")+"'", "%.40q is not a value of %s", s.Value, s.Name)
		}
	case text == "off" && s.Name == optionMaxFuture:
		s.duration = -1
	case text != "off":
		s.duration = syntax.ParseDuration(s.Value, s.ValueAt)
	}
	// What only spells out the default needs nothing to heed it, and nor does a zone, which any timestamp may be shown in.
	s.heeded = s.path == nil && s.key == nil && s.layout == nil && !s.on && s.duration == map[string]time.Duration{optionMaxFuture: defaultMaxFuture}[s.Name]
	p.settings[option] = s
	return s
}

func parseKey(text string, at syntax.Span) (key []*syntax.Path) {
	for field := range strings.SplitSeq(text, ",") {
		path := FieldPath(strings.TrimSpace(field))
		if path == nil {
			syntax.RefuseWithHint(at, "write CHANGELOG = 'site, device'", "CHANGELOG must name the fields of the key")
		}
		key = append(key, path)
	}
	return key
}

func parseZone(name string, at syntax.Span) value.Zone {
	zone, err := value.LoadZone(name)
	if err != nil || name == "" || name == "Local" { // which would make the results depend on the machine
		syntax.RefuseWithHint(at, "write a name such as 'Europe/Berlin', with its capitals, or an offset such as '+08:00'", "%.60q is not a time zone", name)
	}
	return zone
}

// orList suggests the nearest of known, or else lists them.
func orList(word string, known []string) string {
	if hint := syntax.DidYouMean(word, known); hint != "" {
		return hint
	}
	const mostListed = 20
	return "use one of " + strings.Join(known[:min(len(known), mostListed)], ", ")
}

// FieldPath returns the path that text names, or nil. A name such as @timestamp or Date/Time needs
// no backticks. Text such as ts * 1000 or int(ts) is an expression, and names nothing.
func FieldPath(text string) *syntax.Path {
	if path := syntax.ParsePath(text); path != nil && len(fixedSteps(path)) == len(path.Steps) {
		return path
	}
	if text == "" || strings.Contains(text, "`") || strings.Contains(text, "..") || strings.ContainsAny(text, ".[]()*+/") && computes(text) {
		return nil
	}
	// As a path, it finds both a nested field and a flat key.
	if names := strings.Split(text, "."); len(names) <= syntax.MaxDepth && !slices.Contains(names, "") {
		return pathOf(names)
	}
	return pathOf([]string{text})
}

// computes reports whether text is an expression with a constant, a cast or a known function in it.
func computes(text string) (found bool) {
	_ = syntax.Catch(func() { // text that is no expression leaves found false
		syntax.Walk(syntax.ParseExpression(text, 0), func(e syntax.Expr) {
			switch e := e.(type) {
			case *syntax.Literal, *syntax.Interval, *syntax.Cast:
				found = true
			case *syntax.Call:
				found = found || slices.ContainsFunc(Functions(), func(f Function) bool { return f.Name == e.Name })
			}
		})
	})
	return found
}

// checkEffects refuses the first option that the query would ignore.
func (p *planner) checkEffects() {
	for _, s := range slices.SortedFunc(maps.Values(p.settings), func(a, b *setting) int { return a.Start - b.Start }) {
		why, hint := "this query has no window", "remove it"
		switch {
		case s.heeded || s.IsImplied:
			continue
		case s.Name == optionTTL:
			why = "this query keeps no keys"
		case s.Name == optionTimestamp:
			why = "every stream has its own, and a subquery's results keep the time that they were given"
		case s.Name == optionFill:
			why = "only a tumbling or sliding window can be empty"
		case s.Name == optionEvery:
			why = "only a tumbling, sliding or session window has early results, and only a live table has changes"
		case s.Name == optionChangelog:
			why = "every stream has its own"
		case !s.onEventTime:
			why, hint = "without TIMESTAMP, rows take the time at which they arrive", "name the field that holds the time, as in TIMESTAMP='ts', or remove it"
		case s.Name == optionWatermark:
			why = "only a pattern, or a tumbling, sliding or session window, waits for a watermark"
		case s.Name == optionLateness:
			why = "only a tumbling, sliding or session window can take rows after it has fired"
		}
		syntax.RefuseWithHint(s.Span, hint, "%s would have no effect: %s", s.Name, why)
	}
}
