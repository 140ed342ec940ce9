package plan

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// Field is a path that the query reads, and the places where a row may have it.
type Field struct {
	Name   string
	Places []*census.Place
}

// need is a top-level field that the rows of a shape are expected to have.
type need struct {
	shape *jsonrow.Shape
	field string
}

// Needs reports whether the query has no other meaning for a field of a shape when a row lacks it.
func (p *Plan) Needs(shape *jsonrow.Shape, field string) bool { return p.needs[need{shape, field}] }

// presence is what the planner knows of whether a source's rows have a field.
type presence uint8

const (
	never presence = iota
	maybe
	always
)

// field binds a path into the row: the field of the first source that has it, or else the alias.
func (r *relation) field(path *syntax.Path) eval.Func {
	names, alias := leadingNames(path), r.rowAlias(path)
	sources := r.candidates(path)
	if len(sources) == 0 && alias == nil {
		sources = []*source{r.find(path.Source)} // which refuses the name
	}
	var read eval.Func
	if alias == nil && !path.IsOptional {
		read = r.firstOf(sources, names, path.Span)
	} else {
		r.planner.optionally(func() { read = r.firstOf(sources, names, path.Span) })
	}
	if alias != nil {
		read = eval.OrElse(read, eval.Members(alias, names[1:]))
	}
	if len(names) > 1 && path.Steps[0].Strict {
		read = eval.ThroughObjects(read, names)
	}
	return r.binder.Steps(read, path.Steps[len(names):])
}

// fieldAlone returns the Func that is missing where a path that may be an alias is not the row's field.
func (r *relation) fieldAlone(path *syntax.Path) (read eval.Func) {
	r.planner.optionally(func() { read = r.firstOf(r.candidates(path), leadingNames(path), path.Span) })
	return eval.OrElse(read, func(*eval.Env) value.Value { return value.Null })
}

// candidates returns the sources whose field a path may be, in order.
func (r *relation) candidates(path *syntax.Path) (sources []*source) {
	named := r.find(path.Source)
	if named == nil {
		syntax.Refuse(path.Span, "%s is joined later, so it cannot be read here", path.Source)
	}
	if readsMeta(path) {
		named.checkMeta(path)
	}
	if !path.AnySource && !path.MayBeAlias {
		return []*source{named}
	}
	for _, s := range r.byPrecedence() {
		if s != named && !path.AnySource {
			continue
		}
		switch s.has(leadingNames(path)) {
		case always:
			return append(sources, s)
		case maybe:
			sources = append(sources, s)
		case never:
		}
	}
	return sources
}

// byPrecedence returns the sources in the order in which a bare name is looked for.
func (r *relation) byPrecedence() (sources []*source) {
	if !slices.ContainsFunc(r.sources, func(s *source) bool { return s.leads }) {
		return r.sources
	}
	for _, s := range r.sources {
		if s.leads {
			sources = slices.Insert(sources, 0, s)
		} else {
			sources = append(sources, s)
		}
	}
	return sources
}

// firstOf reads a path from the first of the sources that has it, and has it reported if none ever does. It is nil for no source.
func (r *relation) firstOf(sources []*source, names []string, at syntax.Span) (read eval.Func) {
	var places []*census.Place
	for i, s := range sources {
		if i == 0 {
			read = s.read(names, at)
		} else {
			read = eval.OrElse(read, s.watchedSpare(names))
		}
		places = append(places, s.place(names))
	}
	if len(names) == 0 || len(places) == 0 || r.planner.optional {
		return read
	}
	if len(sources) == 1 {
		r.planner.needs[need{sources[0].shape, names[0]}] = true
	}
	if _, isMeta := syntax.MetaKey(names[0]); !isMeta && !slices.Contains(places, nil) {
		r.planner.want(strings.Join(names, "."), places)
	}
	return read
}

// watchedSpare notes that a later source had the field, which the rows of a remote table can show in no other way.
func (s *source) watchedSpare(names []string) eval.Func {
	read := s.readSpare(names)
	if place := s.place(names); place != nil {
		return eval.Watch(place, read, "")
	}
	return read
}

// want has a field reported while no row has had it in any of its places.
func (p *planner) want(name string, places []*census.Place) {
	ends := [2]*census.Place{places[0], places[len(places)-1]}
	if p.wanted[ends] {
		return
	}
	p.wanted[ends] = true
	p.Fields = append(p.Fields, Field{name, places})
	for _, place := range places {
		place.Wanted = true
	}
}

// warnOfLookalikes warns of those words that only a field of the input can give a value. An alias or a column was surely meant.
func (p *planner) warnOfLookalikes(words []string) {
	for _, word := range words {
		if slices.ContainsFunc(p.Fields, func(f Field) bool { return f.Name == word || strings.HasPrefix(f.Name, word+".") }) {
			p.Warnings = append(p.Warnings, word+" is read as a field; "+syntax.LookalikeHint(word)+"; for the field, write `"+word+"`")
		}
	}
}

// optionally runs bind, whose fields a row may lack without fault.
func (p *planner) optionally(bind func()) {
	outer := p.optional
	p.optional = true
	bind()
	p.optional = outer
}

// decoded is the rows of a stream or a table, whose fields a shape reads from JSON.
type decoded struct {
	*planner
	shape *jsonrow.Shape
	// number is that of the source in the census.
	number int
	paths  map[int]*decodedPath // by the slot of the nested path
	// typing is nil unless the rows have types.
	typing *syntax.Typing
}

type decodedPath struct {
	place *census.Place
	read  eval.Func
}

func (p *planner) newDecoded(name string) *decoded {
	d := &decoded{planner: p, shape: jsonrow.NewShape(), number: p.Census.NewSource(name), paths: map[int]*decodedPath{}}
	p.Shapes[name] = append(p.Shapes[name], d.shape)
	return d
}

// source takes the expression for its whole row.
func (d *decoded) source(alias string, row *typed.Expr) *source {
	read := func(names []string) eval.Func { return d.path(names).read }
	check := row.Member
	if d.typing != nil {
		check = func(names []string) *typed.Expr { return typedMember(row, d.typing, names) }
	}
	return &source{
		alias: alias, shape: d.shape, timeUnit: noTime, readSpare: read, check: check, hasMeta: d.typing != nil,
		read:  func(names []string, _ syntax.Span) eval.Func { return read(names) },
		has:   func([]string) presence { return maybe },
		place: func(names []string) *census.Place { return d.path(names).place },
	}
}

// slots describes a row as the shape decodes it.
func (d *decoded) slots(row *typed.Expr) (*flow.Layout, *typed.Expr) {
	columns := make([]logical.Column, d.shape.Slots())
	for slot := range columns {
		columns[slot] = logical.Column{Column: flow.Column{Role: flow.Star}, Value: row}
	}
	for path, slot := range d.shape.Paths() {
		columns[slot] = logical.Column{Column: flow.Column{Name: path, Role: flow.Named}, Value: row.Member([]string{path})}
	}
	return logical.LayoutOf(columns), logical.ObjectOf(columns)
}

func (d *decoded) path(names []string) *decodedPath {
	slot := d.shape.Slot(names...)
	if known := d.paths[slot]; known != nil {
		return known
	}
	path := &decodedPath{place: d.Census.NewPlace(d.number), read: eval.Slot(slot)}
	path.place.Slots, d.paths[slot] = []int{slot}, path
	if len(names) < 2 || d.typing != nil { // in a row that has types, a.b is never a flat key
		return path
	}
	var groups [][]int
	path.read = eval.FirstSlot(slot, &groups)
	d.last(func() {
		path.place.Slots = nil
		for _, spellings := range eval.Spellings(names) {
			var group []int
			for _, keys := range spellings {
				group = append(group, d.shape.Slot(keys...))
			}
			groups, path.place.Slots = append(groups, group), append(path.place.Slots, group...)
		}
	})
	return path
}

// last runs bind once everything else is bound. Stored rows hold their columns in the order of
// binding, so this is how a query gains a column without moving those of its snapshots.
func (p *planner) last(bind func()) { p.postponed = append(p.postponed, bind) }

func (p *planner) bindPostponed() {
	for i := 0; i < len(p.postponed); i++ { // which may grow
		p.postponed[i]()
	}
}

// FieldReader returns a shape that reads one path, and the Func that gives its value.
func FieldReader(path *syntax.Path) (*jsonrow.Shape, eval.Func) {
	p := newPlanner("", Settings{})
	s := p.newDecoded("").source("", &typed.Expr{Kind: typed.Stream})
	s.isStream = true
	read := p.newRelation(feed{}, s).binder.Bind(path)
	p.bindPostponed()
	return s.shape, read
}
