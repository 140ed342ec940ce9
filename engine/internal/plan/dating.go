package plan

import (
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// dateByOption puts a stream on the event time that TIMESTAMP names.
func (b *block) dateByOption(r *relation, timestamp *setting) {
	path := *timestamp.path
	if first := path.Steps[0].Name; len(path.Steps) > 1 && first == r.sources[0].alias && path.Steps[1].Index == nil {
		path.Steps = path.Steps[1:]
	} else if owner, isColumn := b.owner(&path); owner != "" && (isColumn || len(path.Steps) > 1) {
		syntax.RefuseWithHint(timestamp.ValueAt, "name a field that every stream has, or read a stream in a subquery with a WITH of its own",
			"TIMESTAMP dates the rows of %s as they arrive, and cannot read %s", r.inputs[0].Name, owner)
	}
	b.options.heed(optionTimestamp)
	b.date(r, &path)
}

// date puts a stream on event time.
func (b *block) date(r *relation, path *syntax.Path) {
	input, stream := r.inputs[0], r.sources[0]
	// Only the whole query tells whether the rows need the field, since a subquery may compute their time.
	b.optionally(func() { input.Timing = b.timeField(r, path) })
	input.wantTime = func() { r.firstOf([]*source{stream}, leadingNames(path), path.Span) }
}

// timeField makes a path into the relation's one source the time of its rows.
func (b *block) timeField(r *relation, path *syntax.Path) flow.Timing {
	timing := flow.Timing{Timestamp: r.binder.Bind(path), Field: syntax.Format(path), Unit: b.options.heed(optionUnit), MaxFuture: b.maxFuture(), Calendar: b.calendar()}
	b.options.heed(optionFormat)
	b.allowDisorder(&timing)
	r.sources[0].timeUnit = func(steps []syntax.Step) (time.Duration, bool) {
		return timing.Unit, syntax.Format(&syntax.Path{Steps: steps}) == timing.Field
	}
	return timing
}

func (b *block) calendar() value.Calendar { return b.options.calendar() }

func (o options) calendar() (c value.Calendar) {
	if zone := o[optionZone]; zone != nil {
		c.Zone = zone.zone
	}
	if format := o[optionFormat]; format != nil {
		c.Layout = format.layout
	}
	return c
}

// spellCalendar leaves out the machine's zone, so that a saved state still opens once that has been changed.
func (b *block) spellCalendar() {
	calendar := b.calendar()
	if zone := b.options[optionZone]; zone != nil && zone.IsImplied {
		calendar.Zone = 0
	}
	if calendar != (value.Calendar{}) {
		b.spell("calendar %q %q", calendar.Zone, calendar.Layout)
	}
}

func (b *block) sharedCalendar() *value.Calendar {
	if b.ownCalendar == nil {
		calendar := b.calendar()
		b.ownCalendar = &calendar
	}
	return b.ownCalendar
}

// setCalendar gives the block's calendar to its operators: those from node back to any subquery's.
func (b *block) setCalendar(node *logical.Node) {
	if node.Calendar == nil {
		node.Calendar, b.calendars[b.calendar()] = b.sharedCalendar(), true
		for _, from := range node.From {
			b.setCalendar(from)
		}
	}
}

// heedLayout counts TIMEFORMAT as heeded where an expression may read text as a time.
func (b *block) heedLayout(e syntax.Expr) {
	switch e := e.(type) {
	case *syntax.Cast, *syntax.Interval:
		b.options.heed(optionFormat)
	case *syntax.Call:
		if scalar.ReadsTime(e.Name) {
			b.options.heed(optionFormat)
		}
	}
}

func (b *block) maxFuture() time.Duration {
	if b.options[optionMaxFuture] == nil {
		return defaultMaxFuture
	}
	return b.options.heed(optionMaxFuture)
}

// allowDisorder sets the options that decide a watermark. Whatever waits for it heeds them.
func (b *block) allowDisorder(timing *flow.Timing) {
	for name, target := range map[string]*time.Duration{optionDisorder: &timing.Disorder, optionIdle: &timing.Idle} {
		if s := b.options[name]; s != nil {
			*target = s.duration
		}
	}
	for _, s := range b.options {
		s.onEventTime = true
	}
}

// timeKey returns how to read the key of an ORDER BY as a time.
func (b *block) timeKey(e syntax.Expr, read eval.Func) flow.Timing {
	timing := flow.Timing{Timestamp: read, Field: syntax.Format(e), Clause: "ORDER BY", MaxFuture: -1, Calendar: b.calendar()}
	b.options.heed(optionFormat)
	if lag, follows := b.trailing(e); follows {
		timing.Unit = lag.unit
	} else if b.options[optionTimestamp] == nil { // or TIMEUNIT is that of another field
		timing.Unit = b.options.heed(optionUnit)
	}
	if !b.Batch && !b.grouped { // a window that a flush closes ends in the future
		timing.MaxFuture = b.maxFuture()
	}
	return timing
}

// trail describes a column that holds a time, which is at most slack before that of its row. The slack may be Never.
type trail struct {
	unit  time.Duration
	slack int64
	// isEdge is set for a bound of a window, and isEnd for its end. tellsWindow is set if no two windows share it.
	isEdge, isEnd, tellsWindow bool
	// isTimestamp is set for one of Flink's columns, such as window_start.
	isTimestamp bool
}

// edge reports whether e is a column of the relation that holds a bound of its row's window.
func (r *relation) edge(e syntax.Expr) (trail, bool) {
	if call, ok := e.(*syntax.Call); ok && isBuiltIn(call, "coalesce") && len(call.Args) > 0 { // as after a FULL JOIN
		t, isEdge := r.edge(call.Args[0])
		return t, isEdge && !slices.ContainsFunc(call.Args, func(arg syntax.Expr) bool { other, _ := r.edge(arg); return other != t })
	}
	t, follows := r.trailing(e)
	return t, follows && t.isEdge
}

// edgeOf is edge for an expression of the block's results.
func (b *block) edgeOf(e syntax.Expr) (trail, bool) {
	if b.windowed {
		return b.bound(e)
	}
	return b.edge(e)
}

// trailing reports whether e is such a column of the relation.
func (r *relation) trailing(e syntax.Expr) (t trail, follows bool) {
	path, ok := fieldPath(e)
	if !ok {
		return t, false
	}
	s := r.find(path.Source)
	if s == nil { // it is joined later, which binding the path refuses
		return t, false
	}
	t.unit, follows = s.timeUnit(path.Steps)
	if !follows && s.trails != nil && len(path.Steps) == 1 {
		t, follows = s.trails(path.Steps[0].Name)
	}
	t.slack = value.AddClamped(t.slack, s.slack)
	return t, follows
}

// trails is trailing for a column of the block's results.
func (b *block) trails(name string) (trail, bool) {
	if b.windowed {
		return b.bound(b.selected(name))
	}
	if t, isEdge := b.edge(b.selected(name)); isEdge {
		return t, true
	}
	return b.trailing(b.selected(name))
}

// bound is trailing for a window's bounds.
func (b *block) bound(e syntax.Expr) (trail, bool) {
	if b.impliedWindow != nil {
		return b.edge(e)
	}
	if chain, ok := e.(*syntax.Chain); ok && len(chain.Ops) == 1 && chain.Ops[0] == "-" {
		t, _ := b.bound(chain.Terms[0])
		before, isInterval := chain.Terms[1].(*syntax.Interval)
		if !t.isTimestamp || !isInterval || before.Span != chain.Span { // it is none of boundColumn's
			return trail{}, false
		}
		t.slack = int64(before.Length)
		return t, true
	}
	if cast, ok := e.(*syntax.Cast); ok && cast.IsBound {
		t, isBound := b.bound(cast.X)
		t.isTimestamp = true
		return t, isBound
	}
	call, ok := e.(*syntax.Call)
	if !ok || !isBound(call) || call.Name == "window_final" {
		return trail{}, false
	}
	w := b.window()
	t := trail{unit: boundUnit(call), isEdge: true, isEnd: boundSlots[call.Name] == window.EndSlot, tellsWindow: w.Kind <= syntax.Session}
	switch {
	case t.isEnd:
	case w.Kind <= syntax.Sliding:
		t.slack, t.tellsWindow = int64(w.Size), !w.Cumulates
		if b.calendar().Zone != 0 {
			t.slack += int64(time.Hour) // where the clocks go back
		}
	default:
		t.slack, t.tellsWindow = flow.Never, false
	}
	return t, true
}

// timeUnit reports whether a column of the results is the field that dates them.
func (b *block) timeUnit(name string) (time.Duration, bool) {
	path, ok := fieldPath(b.selected(name))
	if b.windowed || !ok || b.find(path.Source).slack > 0 {
		return 0, false
	}
	return b.find(path.Source).timeUnit(path.Steps)
}

// selected returns the expression that gives a column of the results, or nil if that is not known.
func (b *block) selected(name string) syntax.Expr {
	if i, isItem := b.byName[name]; isItem {
		return b.items[i].Expr
	}
	if len(b.Joins) > 0 || !slices.ContainsFunc(b.items, func(it item) bool { return it.copies(name) }) {
		return nil
	}
	return pathOf([]string{name})
}
