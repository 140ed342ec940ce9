package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// mostSources counts a common table expression each time it is used, since a few of them can double at every step.
const mostSources = 256

// source is one entry of FROM, as the rows of the feed so far hold it.
type source struct {
	alias    string
	isStream bool
	// read binds a path of field names. The empty path is the source's whole row.
	read func(names []string, at syntax.Span) eval.Func
	// columns is nil when the fields depend on the row.
	columns []string
	// timeUnit reports whether a path is the field that dates the source's rows, and in which unit.
	timeUnit func(steps []syntax.Step) (time.Duration, bool)
	// slack is how much later than the source's own time a join may have made the row's.
	slack int64
	// trails is that of a subquery's rows, or nil.
	trails func(name string) (trail, bool)
}

// relation is a feed, and the sources that its rows are made of.
type relation struct {
	feed
	sources []*source
	binder  eval.Binder
	// layout describes a row of a join or a subquery, for a rejection.
	layout func() *flow.Layout
}

func newRelation(f feed, sources ...*source) *relation {
	r := &relation{feed: f, sources: sources}
	r.binder = eval.Binder{Resolve: r.resolve, TimeUnit: r.unitOf}
	return r
}

func (r *relation) unitOf(e syntax.Expr) (time.Duration, bool) {
	if t, follows := r.trailing(passedOn(e)); follows {
		return t.unit, true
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

var passing = strings.Fields("lag latest first_value last_value min max acc_min acc_max prev next first last")

func (r *relation) find(alias string) *source {
	if alias == "" {
		return r.sources[0]
	}
	if i := slices.IndexFunc(r.sources, func(s *source) bool { return s.alias == alias }); i >= 0 {
		return r.sources[i]
	}
	return nil
}

// wholeRow is what a function that asks for the row is given: that of the first source.
func (r *relation) wholeRow() eval.Func { return r.sources[0].read(nil, syntax.Span{}) }

func noTime([]syntax.Step) (time.Duration, bool) { return 0, false }

// shaped returns the source whose fields a shape reads from JSON.
func shaped(alias string, shape *jsonrow.Shape) *source {
	return &source{alias: alias, timeUnit: noTime, read: func(names []string, _ syntax.Span) eval.Func { return eval.Slot(shape.Slot(names...)) }}
}

// FieldReader returns a shape that reads one path, and the Func that gives its value.
func FieldReader(path *syntax.Path) (*jsonrow.Shape, eval.Func) {
	shape := jsonrow.NewShape()
	s := shaped("", shape)
	s.isStream = true
	return shape, newRelation(feed{}, s).binder.Bind(path)
}

func (p *planner) newShape(name string) *jsonrow.Shape {
	shape := jsonrow.NewShape()
	p.Shapes[name] = append(p.Shapes[name], shape)
	return shape
}

func (p *planner) countSource(at syntax.Span) {
	if p.sourceCount++; p.sourceCount > mostSources {
		syntax.Refuse(at, "the query passes the limit of %d sources", mostSources)
	}
}

// repeat counts text that is written once and planned again, which could multiply the cost of a query by that of its sources.
func (p *planner) repeat(bytes int, at syntax.Span) {
	const most = 256 << 10
	if p.repeated += bytes; p.repeated > most {
		syntax.RefuseWithHint(at, "select fewer columns, or split the query between nodes",
			"what the query repeats, through * and common table expressions, passes the limit of %d KiB", most>>10)
	}
}

// table returns the declared table that an entry of FROM names. A common table expression hides one.
func (b *block) table(from syntax.Source) (Table, bool) {
	table, declared := b.Settings.Tables[from.Name]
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
	if _, isTable := b.table(from); isTable {
		syntax.RefuseWithHint(from.Span, "put a stream in FROM, and JOIN the table to it, with any condition on the table in ON", "%s is a table, which can only be joined", from.Name)
	}
	if from.Query == nil {
		return b.stream(from)
	}
	b.spell("from (")
	results := b.query(from.Query, inner)
	b.spell(")")
	r := newRelation(results.feed, &source{alias: from.Alias, read: results.read, columns: results.names(), trails: results.trails, timeUnit: func(steps []syntax.Step) (time.Duration, bool) {
		if len(steps) != 1 {
			return 0, false
		}
		return results.timeUnit(steps[0].Name)
	}})
	r.layout = func() *flow.Layout { return flow.NewLayout(results.columns) }
	return r
}

func (b *block) stream(from syntax.Source) *relation {
	b.checkBatchSource(from)
	input := &Input{Name: from.Name, Shape: b.newShape(from.Name), options: b.options}
	b.Inputs = append(b.Inputs, input)
	r := newRelation(feed{node: &Node{Input: input}, inputs: []*Input{input}}, shaped(from.Alias, input.Shape))
	if r.sources[0].isStream = true; b.Batch {
		input.Timing = flow.Timing{Timestamp: func(*eval.Env) value.Value { return value.Time(0) }, MaxFuture: -1}
	} else if timestamp := b.options[optionTimestamp]; timestamp != nil {
		b.dateByOption(r, timestamp)
	}
	return r
}

// read binds a path into the results of a subquery.
func (r *rows) read(names []string, at syntax.Span) eval.Func {
	if len(names) == 0 {
		return r.wholeRow()
	}
	if r.places == nil {
		r.places = map[string]int{}
		for i, column := range r.columns {
			if column.Role == flow.Named || column.Role == flow.Optional {
				r.places[column.Name] = i
			} else {
				r.spreads = append(r.spreads, i)
			}
		}
	}
	// A column that was selected as a.b has that name.
	for n := len(names); n > 0; n-- {
		if i, found := r.places[strings.Join(names[:n], ".")]; found {
			return members(r.spread(names[0], eval.Slot(i)), names[n:])
		}
	}
	if len(r.spreads) == 0 {
		syntax.RefuseWithHint(at, orList(names[0], r.possibleNames()), "the subquery has no column %s", names[0])
	}
	return members(r.spread(names[0], nil), names[1:])
}

// spread looks for a field in the columns that are spread, by the precedence of a result's layout. named may be nil.
func (r *rows) spread(name string, named eval.Func) eval.Func {
	read, columns := named, r.columns
	for _, role := range []flow.Role{flow.Star, flow.Element} {
		for _, i := range r.spreads {
			if otherwise := read; columns[i].Role == role && (role == flow.Element || named == nil) {
				read = func(env *eval.Env) value.Value {
					if v := env.Row[i]; v.Kind() != value.KindObject && columns[i].Name == name {
						return v
					}
					v, found := jsonrow.Member(env.Row[i], name, &env.Arena)
					if !found && otherwise != nil {
						return otherwise(env)
					}
					return v
				}
			}
		}
	}
	return read
}

func members(base eval.Func, names []string) eval.Func {
	return eval.Binder{}.Steps(base, pathOf(names).Steps)
}
