package plan

import (
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// derived is the results of a subquery or of UNNEST, as a source for the query that reads them.
type derived struct {
	*rows
	census *census.Plan
	// number is that of the source in the census.
	number int
	// named finds a named column, and spreads lists the others.
	named   map[string]int
	spreads []int
	places  map[string]*census.Place // by path
	// whole is the typed form of a row, once that is needed.
	whole *typed.Expr
}

// derivedSource returns the source for rows that come from the stream of that name.
func (p *planner) derivedSource(alias, stream string, r *rows) *source {
	d := &derived{rows: r, census: p.Census, number: p.Census.NewSource(stream), named: map[string]int{}, places: map[string]*census.Place{}}
	for i, column := range r.columns {
		if column.Role == flow.Named || column.Role == flow.Optional {
			d.named[column.Name] = i
		} else {
			d.spreads = append(d.spreads, i)
		}
	}
	return &source{
		alias: alias, columns: r.names(), trails: r.trails, holdsTime: r.holdsTime, ranking: r.ranking,
		timeUnit: d.unitOf, read: d.read, check: d.check, has: d.has, place: d.place,
		readSpare: func(names []string) eval.Func { return d.read(names, syntax.Span{}) },
	}
}

func (d *derived) unitOf(steps []syntax.Step) (time.Duration, bool) {
	if len(steps) != 1 || d.timeUnit == nil {
		return 0, false
	}
	return d.timeUnit(steps[0].Name)
}

// column finds the named column that a path starts with, and returns how many of its names that takes, or 0.
// A column that was selected as a.b has that name.
func (d *derived) column(names []string) (index, length int) {
	for length = len(names); length > 0; length-- {
		if index, found := d.named[strings.Join(names[:length], ".")]; found {
			return index, length
		}
	}
	return 0, 0
}

func (d *derived) has(names []string) presence {
	switch _, length := d.column(names); {
	case length > 0:
		return always
	case len(d.spreads) > 0:
		return maybe
	default:
		return never
	}
}

// place is nil for a named column, which every row has.
func (d *derived) place(names []string) *census.Place {
	if _, length := d.column(names); length == len(names) {
		return nil
	}
	path := strings.Join(names, ".")
	if d.places[path] == nil {
		d.places[path] = d.census.NewPlace(d.number)
	}
	return d.places[path]
}

func (d *derived) read(names []string, at syntax.Span) eval.Func {
	if len(names) == 0 {
		return d.wholeRow()
	}
	if index, length := d.column(names); length > 0 {
		column := d.spread(names[0], eval.Slot(index))
		if length == len(names) {
			return column
		}
		return eval.Watch(d.place(names), eval.Members(column, names[length:]), strings.Join(names[:length], ".")+".", column)
	}
	if len(d.spreads) == 0 {
		syntax.RefuseWithHint(at, orList(names[0], d.possibleNames()), "the subquery has no column %s", names[0])
	}
	var read eval.Func
	for _, head := range eval.Heads(names) {
		read = eval.OrElse(read, eval.Members(d.spread(head.Key, nil), head.Rest))
	}
	var objects []eval.Func
	for _, i := range d.spreads {
		objects = append(objects, eval.Slot(i))
	}
	return eval.Watch(d.place(names), read, "", objects...)
}

func (d *derived) check(names []string) *typed.Expr {
	if len(names) == 0 {
		if d.whole == nil {
			d.whole = logical.ObjectOf(d.columns)
		}
		return d.whole
	}
	var options []*typed.Expr
	index, length := d.column(names)
	if length > 0 {
		options = append(options, d.columns[index].Value.Member(names[length:]))
	}
	for _, i := range d.spreads {
		if column := d.columns[i]; length == 0 || column.Role == flow.Element {
			options = append(options, column.Value.Member(names))
		}
	}
	return typed.Choice(typed.OneOf, options...)
}

// spread looks for a field in the columns that are spread, by the precedence of a result's layout. named may be nil.
func (d *derived) spread(name string, named eval.Func) eval.Func {
	read, columns := named, d.columns
	for _, role := range []flow.Role{flow.Star, flow.Element} {
		for _, i := range d.spreads {
			if columns[i].Role == role && (role == flow.Element || named == nil) {
				otherwise := read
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
