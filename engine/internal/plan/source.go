package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// mostSources counts a common table expression each time it is used, since a few of them can double at every step.
const mostSources = 256

// source is one entry of FROM, as the rows of the feed so far hold it.
type source struct {
	alias string
	// isStream is set for a stream, and isSubquery for a subquery.
	isStream, isSubquery bool
	// hasMeta is set for a table whose rows may have metadata, as those of a stream do.
	hasMeta bool
	// isHidden is set for the table of an IN, which no name can read.
	isHidden bool
	// leads is set for a source that gives a bare name ahead of those before it.
	leads bool
	// read binds a path of field names. The empty path is the source's whole row.
	read func(names []string, at syntax.Span) eval.Func
	// readSpare is read for a bare name that an earlier source may lack. It adds no column to what a join stores.
	readSpare func(names []string) eval.Func
	// check returns the typed form of what read gives.
	check func(names []string) *typed.Expr
	has   func(names []string) presence
	// place returns where the census looks for a path, or nil where it does not.
	place func(names []string) *census.Place
	// shape is nil unless the source is a stream or a table.
	shape *jsonrow.Shape
	// columns is nil when the fields depend on the row.
	columns []string
	// timeUnit reports whether a path is the field that dates the source's rows, and in which unit.
	timeUnit func(steps []syntax.Step) (time.Duration, bool)
	// slack is how much later than the source's own time a join may have made the row's.
	slack int64
	// trails is that of a subquery's rows, or nil.
	trails func(name string) (trail, bool)
	// These are nil but for a subquery. holdsTime reports whether a column is known to be a time, and
	// ranking returns what limits the live ranking whose number the column is, or nil.
	holdsTime func(name string) bool
	ranking   func(name string) func(most int64)
}

// relation is a feed, and the sources that its rows are made of.
type relation struct {
	feed
	planner *planner
	// aliases is the SELECT whose aliases the relation's paths may be, or nil.
	aliases *block
	sources []*source
	binder  eval.Binder
	// calls are the analytic calls over its rows.
	calls analyticParts
	// stored describes a whole row of a join or a subquery, once the query is planned.
	stored func() (*flow.Layout, *typed.Expr)
}

func (p *planner) newRelation(f feed, sources ...*source) *relation {
	r := &relation{feed: f, planner: p, sources: sources, calls: analyticParts{}}
	r.binder = eval.Binder{Resolve: r.resolve, TimeUnit: r.unitOf}
	return r
}

func (r *relation) unitOf(e syntax.Expr) (time.Duration, bool) {
	if t, follows := r.trailing(passedOn(e)); follows {
		return t.unit, true
	}
	if a := r.aliases.aliasOf(passedOn(e)); a != nil && isName(passedOn(e)) {
		return r.unitOf(a.Expr)
	}
	return value.ByMagnitude, false
}

// passedOn returns the expression whose value, in another row, e gives. It is e itself for most.
func passedOn(e syntax.Expr) syntax.Expr {
	call, ok := e.(*syntax.Call)
	if ok && len(call.Args) > 0 && slices.Contains(passing, call.Name) {
		return passedOn(call.Args[0])
	}
	return e
}

var passing = strings.Fields("lag latest any_value first_value last_value min max acc_min acc_max prev next first last")

func (r *relation) find(alias string) *source {
	if alias == "" {
		return r.sources[0]
	}
	if i := slices.IndexFunc(r.sources, func(s *source) bool { return s.alias == alias }); i >= 0 {
		return r.sources[i]
	}
	return nil
}

// wholeRow is what a function that asks for the row is given: that of the first source or, in eKuiper's dialect, the fields of all.
func (r *relation) wholeRow() eval.Func {
	if !r.mergesSides() {
		return r.sources[0].read(nil, syntax.Span{})
	}
	var sides []eval.Func
	for _, s := range r.sources {
		sides = append(sides, s.read(nil, syntax.Span{}))
	}
	layout := flow.NewLayout(slices.Repeat([]flow.Column{{Role: flow.Star}}, len(sides)))
	return eval.Apply(sides, false, layout.Object)
}

func (r *relation) checkWholeRow() *typed.Expr {
	if !r.mergesSides() {
		return r.sources[0].check(nil)
	}
	row := &typed.Expr{Op: "the fields of all", Type: typed.Record}
	for _, s := range r.sources {
		row.Args = append(row.Args, s.check(nil))
	}
	return row
}

func (r *relation) mergesSides() bool {
	return len(r.sources) > 1 && r.planner.Settings.Dialect == syntax.EKuiper
}

func noTime([]syntax.Step) (time.Duration, bool) { return 0, false }

func (p *planner) countSource(at syntax.Span) {
	p.sourceCount++
	if p.sourceCount > mostSources {
		syntax.Refuse(at, "the query passes the limit of %d sources", mostSources)
	}
}

// repeat counts text that is written once and planned again, which could multiply the cost of a query by that of its sources.
func (p *planner) repeat(bytes int, at syntax.Span) {
	const most = 256 << 10
	p.Settings.Watchdog.Check(0)
	p.repeated += bytes
	if p.repeated > most {
		syntax.RefuseWithHint(at, "select fewer columns, or split the query between nodes",
			"what the query repeats, through *, aliases, bare names and common table expressions, passes the limit of %d KiB", most>>10)
	}
}

// table returns the declared table that an entry of FROM names. A common table expression hides one.
func (b *block) table(from syntax.Source) (Table, bool) {
	if b.valuesOf(from) != nil {
		return Table{}, true
	}
	table, declared := b.Settings.Tables[from.Name]
	if f := from.Filled; f != nil && !declared {
		if f.Key == nil && f.Last == 0 {
			syntax.RefuseWithHint(from.Span, "give the query a table of that name, or declare it with TYPE=\"memory\" and a KEY", "nothing says where to look up the rows of %s", from.Name)
		}
		return Table{Key: append([]string{}, f.Key...), Filled: f}, true
	}
	return table, declared && from.Name != "" && b.around.named[from.Name] == nil
}

// from plans a stream or a subquery.
func (b *block) from(from syntax.Source) *relation {
	inner := surroundings{named: b.around.named, options: b.options}
	if c := b.around.named[from.Name]; c != nil {
		if c.used {
			b.repeat(c.size, from.Span)
		}
		c.used, inner.named, from.Query = true, c.named, c.query
	}
	if _, isTable := b.table(from); isTable && b.valuesOf(from) == nil {
		syntax.RefuseWithHint(from.Span, "put a stream in FROM, and JOIN the table to it, with any condition on the table in ON", "%s is a table, which can only be joined", from.Name)
	}
	if from.Query == nil {
		return b.stream(from)
	}
	b.spell("from (")
	results := b.query(from.Query, inner)
	b.spell(")")
	if from.IsOfWindows {
		results.requireOnce("query")
	}
	r := b.newRelation(results.feed, b.derivedSource(from.Alias, results.streamName(), results))
	r.sources[0].isSubquery, r.keys = true, results.keysAs(b.sourceName(from.Alias))
	r.stored = func() (*flow.Layout, *typed.Expr) {
		return logical.LayoutOf(results.columns), logical.ObjectOf(results.columns)
	}
	b.dateByColumn(r, results)
	return r
}

func (b *block) stream(from syntax.Source) *relation {
	var values *join.Packed
	if from.Values != nil {
		from.Name, values, b.HasValues = valuesName, b.evaluate(from.Values), true
	} else {
		b.checkBatchSource(from)
	}
	if from.Options != nil {
		outer := b.options
		b.options = b.inherit(outer, from.Options)
		defer func() { b.options = outer }()
	}
	rows := b.decodedAs(from.Name, from.Typing)
	input := &Input{Scan: logical.Scan{Name: from.Name, Shape: rows.shape, Source: rows.number, Rows: values}, options: b.options}
	input.ReadMeta = rows.metaReader()
	b.Inputs = append(b.Inputs, input)
	row := &typed.Expr{Kind: typed.Stream, Op: from.Name}
	r := b.newRelation(feed{node: &logical.Node{Op: &input.Scan}, inputs: []*Input{input}}, rows.source(from.Alias, row))
	r.sources[0].isStream = true
	if b.Batch {
		input.Timing = flow.Timing{Timestamp: func(*eval.Env) value.Value { return value.Time(0) }, MaxFuture: -1}
	} else if timestamp := b.options[optionTimestamp]; timestamp != nil {
		b.dateByOption(r, timestamp)
	}
	r.stored = func() (*flow.Layout, *typed.Expr) { return rows.slots(row) }
	if changelog := b.options[optionChangelog]; changelog != nil && values == nil {
		return b.readChangelog(r, changelog)
	}
	return r
}
